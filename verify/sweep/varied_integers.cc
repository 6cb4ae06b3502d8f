#include "verify/sweep/varied_integers.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "reference/numbers/elements.h"
#include "verify/sweep/patterns.h"

namespace kernelgate::verify {
namespace {

/// Moves each repeated draw on to the next value that is free, of `count`.
void make_distinct(std::span<std::int64_t> draws, std::int64_t count) {
  std::set<std::int64_t> taken;
  for (std::int64_t& draw : draws) {
    while (!taken.insert(draw).second)
      draw = (draw + 1) % count;
  }
}

/// A mask then neither hides a whole row nor leaves it alone, whichever value hides.
void give_both_values(std::span<std::int64_t> row) {
  if (row.size() > 1 && std::ranges::count(row, row.front()) == std::ssize(row)) row.back() ^= 1;
}

std::vector<std::int64_t> integers_of(const Tensor& tensor) {
  const Tensor wide = convert(tensor, DType::i64);
  return {wide.data<std::int64_t>(), wide.data<std::int64_t>() + wide.elements()};
}

Tensor tensor_like(const Tensor& model, const std::vector<std::int64_t>& values) {
  const Tensor wide(DType::i64, model.shape());
  std::ranges::copy(values, wide.data<std::int64_t>());
  return convert(wide, model.dtype());
}

/// Every second one from the first, and the last if that leaves one to take its elements.
bool is_shortened(std::size_t segment, std::size_t count) {
  return count > 1 && (segment % 2 == 0 || (segment + 1 == count && count > 2));
}

/// What a segment loses goes to the next that is not shortened, or else to the last such one. So
/// where one input's segments are all within another's, they still are.
void shorten(std::span<std::int64_t> sizes, std::int64_t length) {
  std::int64_t spare = 0;
  std::size_t kept = 0;
  for (std::size_t segment = 0; segment < sizes.size(); ++segment) {
    if (is_shortened(segment, sizes.size())) {
      spare += std::max<std::int64_t>(sizes[segment] - length, 0);
      sizes[segment] = std::min(sizes[segment], length);
    } else {
      sizes[kept = segment] += std::exchange(spare, 0);
    }
  }
  if (!sizes.empty()) sizes[kept] += spare;
}

}  // namespace

Tensor with_repeats(const Tensor& indices, Role role, bool are_all_same) {
  if ((role != Role::indices && role != Role::index_rows) || indices.elements() == 0)
    return indices;
  constexpr std::size_t kOneKeptIn = 8;
  std::vector<std::int64_t> values = integers_of(indices);
  const bool is_sorted = role == Role::indices && std::ranges::is_sorted(values);
  const std::size_t width = role == Role::index_rows ? indices.shape().extents().back() : 1;
  const std::size_t popular =
      width > 1 ? values.size() - width : std::ranges::max_element(values) - values.begin();
  for (std::size_t at = 0; at < values.size(); ++at) {
    // A negative index is padding, or a label that is ignored.
    if (values[at] >= 0 && (are_all_same || at / width % kOneKeptIn != 1))
      values[at] = values[popular + at % width];
  }
  if (is_sorted) std::ranges::sort(values);
  return tensor_like(indices, values);
}

Tensor with_short_segments(const Tensor& segments, Role role, std::int64_t length) {
  if (role < Role::offsets || segments.elements() == 0) return segments;
  std::vector<std::int64_t> values = integers_of(segments);
  if (role == Role::counts) shorten(values, length);
  if (role == Role::offsets) {
    std::adjacent_difference(values.begin(), values.end(), values.begin());
    shorten(std::span(values).subspan(values.front() == 0 ? 1 : 0), length);
    std::partial_sum(values.begin(), values.end(), values.begin());
  }
  // A length of 0 is often outside a kernel's contract, as that of a last page is.
  for (std::size_t at = 0; role == Role::lengths && at < values.size(); ++at) {
    if (is_shortened(at, values.size())) values[at] = std::min<std::int64_t>(values[at], 1);
  }
  return tensor_like(segments, values);
}

Tensor varied_example(const Tensor& example, const Variation& variation, std::uint64_t key) {
  const auto& [low, high, distinct, is_sorted] = variation;
  Tensor values = generate_indices({DType::i64, example.shape()}, high - low, key);
  const std::span draws(values.data<std::int64_t>(), values.elements());
  if (high - low > 2 && draws.size() > 2) {
    // Chance alone would leave the two ends of a long table out.
    draws[key % draws.size()] = high - low - 1;
    draws[(key + 1) % draws.size()] = 0;
  }
  const std::int64_t width = example.shape().rank() == 0 ? 1 : example.shape().extents().back();
  const std::int64_t run = distinct > 0 ? distinct : width;
  for (std::int64_t first = 0; first < values.elements(); first += run) {
    const std::span row = draws.subspan(first, std::min(run, values.elements() - first));
    if (distinct > 0) make_distinct(row, high - low);
    if (high - low == 2) give_both_values(row);
    if (is_sorted) std::ranges::sort(row);
  }
  for (std::int64_t index = 0; index < values.elements(); ++index) {
    const auto original = static_cast<std::int64_t>(reference::read(example, index));
    draws[index] = original >= low && original < high ? low + draws[index] : original;
  }
  return values;
}

}  // namespace kernelgate::verify
