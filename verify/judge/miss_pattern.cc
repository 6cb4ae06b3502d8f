#include "verify/judge/miss_pattern.h"

#include "verify/execute/guarded_buffer.h"

namespace kernelgate::verify {
namespace {

/// Fewer elements than this often lean one way, or lie together, by chance.
constexpr std::int64_t kTelling = 8;

std::int64_t width_of(const Shape& shape) {
  return shape.rank() == 0 ? 1 : shape[shape.rank() - 1];
}

/// Whether positions `first` to `last` of so many could be what is left over by whole vectors or
/// blocks. That is never more than half.
bool is_tail(std::int64_t first, std::int64_t last, std::int64_t count) {
  constexpr std::int64_t kLongestTail = 256;
  return last == count - 1 && count - first <= std::min(count / 2, kLongestTail);
}

}  // namespace

void MissPattern::add(const Tensor& output, std::int64_t index, reference::Extended expected) {
  ++count_;
  first_ = std::min(first_, index);
  last_ = std::max(last_, index);
  first_column_ = std::min(first_column_, index % width_of(output.shape()));
  last_column_ = std::max(last_column_, index % width_of(output.shape()));

  const reference::Extended got = reference::read(output, index);
  const bool is_subnormal =
      is_float(output.dtype()) &&
      std::abs(expected) < reference::format_of(output.dtype()).smallest_normal;
  // PyTorch's CPU kernels round any NaN to the bf16 that has every bit set.
  is_poison_a_usual_nan_ = output.dtype() == DType::bf16;
  unwritten_ += is_poison(output, index) ? 1 : 0;
  not_finite_ += std::isfinite(got) ? 0 : 1;
  zero_ += got == 0 ? 1 : 0;
  flushed_ += got == 0 && is_subnormal ? 1 : 0;
  inward_ += std::abs(got) < std::abs(expected) ? 1 : 0;
  outward_ += std::abs(got) > std::abs(expected) ? 1 : 0;
  low_ += got < expected ? 1 : 0;
  high_ += got > expected ? 1 : 0;
}

std::string_view MissPattern::manner() const {
  if (unwritten_ == count_) return is_poison_a_usual_nan_ ? "NaN or unwritten" : "unwritten";
  if (not_finite_ == count_) return "NaN or infinite";
  if (flushed_ == count_) return "subnormals flushed to zero";
  if (zero_ == count_) return "zeros";
  if (count_ < kTelling) return "wrong values";
  if (inward_ == count_) return "all biased towards zero";
  if (outward_ == count_) return "all biased away from zero";
  if (low_ == count_) return "all biased low";
  return high_ == count_ ? "all biased high" : "wrong values";
}

std::string_view MissPattern::place(const Shape& shape) const {
  const std::int64_t width = width_of(shape);
  const bool has_rows = width > 1 && width < shape.elements();
  const bool in_one_row = has_rows && first_ / width == last_ / width;
  if (in_one_row && count_ == width) return "one row";
  if (is_tail(first_, last_, shape.elements())) return "tail only";
  if (count_ == 1) return "one element";
  if (is_tail(first_column_, last_column_, width)) return "tail of rows only";
  if (in_one_row) return "one row";
  if (!has_rows) return "scattered";
  if (first_column_ == last_column_) return "one column";
  // The box around them must be a small part of the output, and they a good part of the box.
  const std::int64_t box =
      (last_ / width - first_ / width + 1) * (last_column_ - first_column_ + 1);
  return 4 * box <= shape.elements() && box <= 8 * count_ && count_ >= kTelling ? "one tile"
                                                                                : "scattered";
}

std::string MissPattern::describe(const Shape& shape, std::int64_t judged) const {
  return std::string(manner()).append(", ").append(count_ == judged ? "everywhere" : place(shape));
}

}  // namespace kernelgate::verify
