#include "verify/sweep/patterns.h"

#include <fmt/format.h>

#include "reference/interrupted.h"
#include "reference/numbers/elements.h"
#include "reference/numbers/philox.h"
#include "text/text.h"

namespace kernelgate::verify {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The sum of four uniform numbers, scaled to unit variance. The irrational factor fills a double.
double normal_from(std::uint64_t philox_sum) {
  // AVX2 has no conversion from a 64-bit integer, so the sum goes into the fraction of 2^52.
  const std::uint64_t whole = philox_sum + 2;
  const double sum = std::bit_cast<double>(std::bit_cast<std::uint64_t>(0x1p52) | whole) - 0x1p52;
  return (sum * 0x1p-32 - 2) * 1.7320508075688772;
}

std::uint64_t bits_at(std::uint64_t key, std::int64_t index) {
  const auto words = reference::philox(key, index, 1);
  return std::uint64_t{words[0]} << 32 | words[1];
}

bool is_signed(DType integer) {
  return detail::row_of(integer).kind == detail::TypeKind::signed_integer;
}

int bits_of(DType integer) {
  const detail::TypeRow& row = detail::row_of(integer);
  return row.kind == detail::TypeKind::boolean ? 1 : 8 * row.bytes;
}

template <class Value>
Tensor tabulate(const TensorType& type, const Value& value) {
  Tensor tensor(type.dtype, type.shape);
  const std::int64_t count = tensor.elements();
  const reference::ElementWriter writer(tensor);
#pragma omp parallel for if (count > 16384)
  for (std::int64_t index = 0; index < count; ++index) {
    if (!reference::is_evaluation_stopped) writer.put(index, value(index));
  }
  reference::throw_if_stopped();
  return tensor;
}

/// Each element is value(its index, its normal number). With a null one, it is that number.
template <class Value>
Tensor tabulate_from_normals(const TensorType& type, std::uint64_t key, const Value& value) {
  constexpr std::int64_t kBlock = 512;
  Tensor tensor(type.dtype, type.shape);
  const std::int64_t count = tensor.elements();
  const reference::ElementWriter writer(tensor);
#pragma omp parallel for if (count > 16384)
  for (std::int64_t first = 0; first < count; first += kBlock) {
    if (reference::is_evaluation_stopped) continue;
    std::array<double, kBlock> buffer;
    const std::span block = std::span(buffer).first(std::min(kBlock, count - first));
    std::array<std::uint64_t, kBlock> sums;
    reference::philox_sums(key, first, std::span(sums).first(block.size()));
    reference::for_each_lane(std::ssize(block), [block, from = sums.data()](std::int64_t at) {
      block[at] = normal_from(from[at]);
    });
    if constexpr (!std::is_null_pointer_v<Value>) {
      for (std::int64_t at = 0; at < std::ssize(block); ++at) {
        block[at] = value(first + at, block[at]);
      }
    }
    writer.put(first, block);
  }
  reference::throw_if_stopped();
  return tensor;
}

}  // namespace

/// What a pattern knows about one element.
class Element {
 public:
  Element(const TensorType& type, Runs runs, std::uint64_t key, std::int64_t index, double normal)
      : type_(type), runs_(runs), key_(key), index_(index), normal_(normal) {}

  double normal() const { return normal_; }
  /// That of the element before it in its run.
  double previous_normal() const {
    return normal_from(reference::philox_sum(key_, index_ - runs_.stride));
  }
  /// Uniform in [0, count).
  int choice(int count) const { return static_cast<int>(bits_at(key_, index_) % count); }

  std::int64_t elements() const { return type_.shape.elements(); }
  std::int64_t position() const { return index_ / runs_.stride % runs_.length; }
  std::int64_t length() const { return runs_.length; }
  std::int64_t run() const { return runs_.run_of(index_); }
  bool mid_run() const { return position() == runs_.length / 2; }
  /// `special` at one index of the tensor, counted from the end if negative; elsewhere normal.
  double only_at(std::int64_t index, double special) const {
    const std::int64_t from_end = std::max<std::int64_t>(elements() + index, 0);
    return index_ == (index < 0 ? from_end : index) ? special : normal();
  }

  double roundoff() const { return format().unit_roundoff; }
  double compute_roundoff() const {
    return reference::format_of<double>(compute_type(type_.dtype)).unit_roundoff;
  }
  double smallest_normal() const { return format().smallest_normal; }
  double largest() const { return format().largest; }

 private:
  const reference::Format<double>& format() const {
    return reference::format_of<double>(type_.dtype);
  }

  const TensorType& type_;
  Runs runs_;
  std::uint64_t key_;
  std::int64_t index_;
  double normal_;
};

namespace {

double any_exponent(const Element& e) {
  const int lowest = std::ilogb(e.smallest_normal()) + std::ilogb(e.roundoff());
  return std::ldexp(e.normal(), lowest + e.choice(std::ilogb(e.largest()) - lowest));
}

double cancelling(const Element& e) {
  return e.position() % 2 == 0 ? 256 * e.normal() : e.normal() / 16 - 256 * e.previous_normal();
}

using E = const Element&;
using Kind = Pattern::Kind;

constexpr std::array<Pattern, 22> kPatterns{{
    {"normal", [](E e) { return e.normal(); }, Kind::random},
    {"offset", [](E e) { return 3 + e.normal(); }, Kind::random},
    {"outliers", [](E e) { return e.normal() * (e.choice(64) == 0 ? 1000 : 1); }, Kind::random},
    // Under the thresholds that kernels use for "nearly zero", yet far from the edge of f32.
    {"tiny", [](E e) { return e.normal() * 0x1p-24; }},
    {"zeros", [](E /*e*/) { return 0.0; }},
    {"constant", [](E /*e*/) { return 0.7; }},
    {"cancelling", cancelling},
    {"huge_mean", [](E e) { return 0.1 / e.roundoff() + e.normal(); }, Kind::extreme},
    {"one_ulp", [](E e) { return 1.75 + (e.mid_run() ? 2 * e.roundoff() : 0); }, Kind::extreme},
    // Each later element, or its square, is half an ulp of the first, and is lost when added to it.
    {"large_first", [](E e) { return 1024 * (e.position() == 0 ? 1 : e.compute_roundoff()); },
     Kind::extreme},
    {"large_square_first",
     [](E e) { return 1024 * (e.position() == 0 ? 1 : std::sqrt(e.compute_roundoff())); },
     Kind::extreme},
    {"subnormal", [](E e) { return e.normal() * e.smallest_normal() / 4; }, Kind::extreme},
    {"squares_underflow", [](E e) { return e.normal() * std::sqrt(e.smallest_normal()) / 512; },
     Kind::extreme},
    {"squares_overflow", [](E e) { return e.normal() * std::sqrt(e.largest()) * 2; },
     Kind::extreme},
    {"near_overflow", [](E e) { return std::clamp(e.normal() / 2, -1.0, 1.0) * e.largest(); },
     Kind::extreme},
    {"any_exponent", any_exponent, Kind::extreme},
    {"nan_first", [](E e) { return e.only_at(0, kNan); }},
    {"nan_last", [](E e) { return e.only_at(-1, kNan); }},
    {"nan_tail", [](E e) { return e.only_at(-3, kNan); }},
    {"inf_first", [](E e) { return e.only_at(0, kInfinity); }},
    {"inf_last", [](E e) { return e.only_at(-1, -kInfinity); }},
    {"inf_tail", [](E e) { return e.only_at(-3, kInfinity); }},
}};

/// One term that outweighs the error allowed to a long sum, and whose square f16 still holds.
double spike_at(E e, std::int64_t position) {
  return e.position() == position ? 200 : e.normal();
}

/// At the start of the last block of a power of two, or in odd runs at the end of the one before.
double spike_at_edge(E e) {
  const auto block = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(e.length() - 1));
  return spike_at(e, block - e.run() % 2);
}

/// The first half of each run, or in odd runs all but the last element.
double leading_infinities(E e) {
  return e.position() < (e.run() % 2 == 0 ? e.length() / 2 : e.length() - 1) ? -kInfinity
                                                                             : e.normal();
}

// These stand apart because the ids of the first edition depend on how many there are above.
constexpr std::array<Pattern, 10> kFurtherPatterns{{
    // An exponential that is not shifted overflows.
    {"scale_30", [](E e) { return 30 * e.normal(); }, Kind::random},
    // The squares are about as large as a usual epsilon.
    {"small", [](E e) { return e.normal() * 0x1p-9; }, Kind::random},
    {"zero_rows", [](E e) { return e.run() % 2 == 0 ? 0 : e.normal(); }, Kind::random},
    // A maximum that starts from 0 or from a finite "minus infinity" is wrong.
    {"far_below", [](E e) { return e.normal() - (e.run() % 2 == 0 ? 1000 : 30000); }},
    {"spike_last", [](E e) { return spike_at(e, e.length() - 1); }, Kind::random},
    {"leading_inf", leading_infinities},
    // A running maximum changes in every block.
    {"ramp", [](E e) { return 100.0 * e.position() / e.length() + e.normal() / 8; }},
    {"spike_first", [](E e) { return spike_at(e, 0); }, Kind::random},
    {"spike_edge", spike_at_edge},
    // Each run's norm is just over 1, the usual threshold for clipping.
    {"unit_norm",
     [](E e) { return std::copysign((1 + 0x1p-12) / std::sqrt(e.length()), e.normal()); }},
}};

/// `first` at the start of each odd run, and `last` at its end.
double at_both_ends(E e, double first, double last) {
  if (e.run() % 2 == 0 && e.length() < e.elements()) return e.normal();
  if (e.position() == 0) return first;
  return e.position() == e.length() - 1 ? last : e.normal();
}

// A built-in operator has these only in the corner cases that name them.
constexpr std::array<Pattern, 4> kCornerPatterns{{
    // Neither the first block nor the last holds the value.
    {"nan_middle", [](E e) { return e.only_at(e.elements() * 5 / 8, kNan); }},
    {"inf_middle", [](E e) { return e.only_at(e.elements() * 5 / 8, -kInfinity); }},
    // A reduction may not stop at the first.
    {"inf_then_nan", [](E e) { return at_both_ends(e, kInfinity, kNan); }},
    {"both_infs", [](E e) { return at_both_ends(e, kInfinity, -kInfinity); }},
}};

/// Quarters from −6 to 6, which lie halfway between the codes of narrow types. Each block of 8 has
/// the largest code too, so that a scale made from its maximum is 1. A lone value is a scale of ½.
template <int kLargestCode>
double ties(E e) {
  if (e.position() % 8 == 3) return std::copysign(kLargestCode, e.normal());
  return e.position() == 0 ? 0.5 : (e.choice(49) - 24) / 4.0;
}

// For fp4, int4, int8 and e4m3.
constexpr std::array<Pattern, 4> kTiePatterns{
    {{"ties_6", ties<6>}, {"ties_7", ties<7>}, {"ties_127", ties<127>}, {"ties_448", ties<448>}}};

// For kernels that skip zeros, or have a path for sorted keys.
constexpr std::array<Pattern, 2> kStructuredPatterns{{
    {"sparse", [](E e) { return e.choice(48) == 0 ? e.normal() : 0; }},
    {"sorted", [](E e) { return 4.0 * static_cast<double>(e.position()) / e.length() - 2; }},
}};

// A decay that is this slow keeps the start of a long sequence in its result.
constexpr Pattern kNearOne{"near_one", [](E e) { return 1 - std::abs(e.normal()) * 0x1p-7; }};

// Integer tensors take their bits straight from the generator, which covers the whole range.
constexpr std::array<Pattern, 1> kIntegerPatterns{{{"uniform", nullptr}}};

}  // namespace

std::span<const Pattern> patterns_for(DType dtype) {
  if (is_float(dtype)) return kPatterns;
  return kIntegerPatterns;
}

std::vector<const Pattern*> hard_patterns(DType dtype) {
  std::vector<const Pattern*> patterns;
  if (!is_float(dtype)) return patterns;
  for (const auto list :
       {std::span<const Pattern>(kFurtherPatterns), patterns_for(dtype).subspan(1)}) {
    std::ranges::transform(list, std::back_inserter(patterns),
                           [](const Pattern& pattern) { return &pattern; });
  }
  return patterns;
}

std::vector<const Pattern*> hard_and_corner_patterns(DType dtype) {
  std::vector<const Pattern*> patterns = hard_patterns(dtype);
  for (const Pattern& pattern : kCornerPatterns) {
    if (is_float(dtype)) patterns.push_back(&pattern);
  }
  return patterns;
}

std::span<const Pattern> tie_patterns(DType dtype) {
  if (is_float(dtype)) return kTiePatterns;
  return {};
}

std::span<const Pattern> structured_patterns(DType dtype) {
  if (is_float(dtype)) return kStructuredPatterns;
  return {};
}

const Pattern& pattern_named(DType dtype, std::string_view name) {
  std::vector<const Pattern*> all = hard_and_corner_patterns(dtype);
  all.insert(all.begin(), patterns_for(dtype).data());
  for (const auto list : {tie_patterns(dtype), structured_patterns(dtype)}) {
    std::ranges::transform(list, std::back_inserter(all),
                           [](const Pattern& pattern) { return &pattern; });
  }
  if (is_float(dtype)) all.push_back(&kNearOne);
  return *find_named(all, "data pattern", name, &Pattern::name);
}

Tensor generate(const TensorType& type, const Pattern& pattern, Runs runs, std::uint64_t key) {
  if (is_float(type.dtype) && size_of(type.dtype) == 1) {
    // fp8 has so little range that most patterns would be lost to overflow.
    const double largest = reference::format_of<double>(type.dtype).largest;
    return tabulate_from_normals(type, key, [&](std::int64_t index, double normal) {
      const double value = pattern.value({type, runs, key, index, normal});
      return std::isfinite(value) ? std::clamp(value, -largest, largest) : value;
    });
  }
  if (is_float(type.dtype) && &pattern == kPatterns.data())
    return tabulate_from_normals(type, key, nullptr);
  if (is_float(type.dtype)) {
    return tabulate_from_normals(type, key, [&](std::int64_t index, double normal) {
      return pattern.value({type, runs, key, index, normal});
    });
  }
  const int unused = 64 - bits_of(type.dtype);
  return tabulate(type, [&](std::int64_t index) -> reference::Extended {
    if (!is_signed(type.dtype)) return bits_at(key, index) >> unused;
    return static_cast<std::int64_t>(bits_at(key, index)) >> unused;
  });
}

Tensor generate(const TensorType& type, double (*function)(double), std::uint64_t key) {
  return tabulate_from_normals(
      type, key, [=](std::int64_t /*index*/, double normal) { return function(normal); });
}

Tensor generate_mask(const Shape& shape, double chance, std::uint64_t key) {
  return tabulate({DType::u8, shape}, [=](std::int64_t index) {
    return static_cast<double>(bits_at(key, index) >> 11) * 0x1p-53 < chance ? 1.0 : 0.0;
  });
}

Tensor generate_indices(const TensorType& type, std::int64_t end, std::uint64_t key) {
  return tabulate(type, [=](std::int64_t index) -> reference::Extended {
    return bits_at(key, index) % std::max<std::int64_t>(end, 1);
  });
}

Tensor scaled(const Tensor& tensor, double factor) {
  const reference::ElementReader reader(tensor);
  return tabulate({tensor.dtype(), tensor.shape()},
                  [&](std::int64_t index) { return reader.at<double>(index) * factor; });
}

Tensor convert(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == dtype) return tensor;
  if (!is_float(dtype)) {
    const reference::Extended end = std::ldexp(1.0, bits_of(dtype) - (is_signed(dtype) ? 1 : 0));
    for (std::int64_t index = 0; index < tensor.elements(); ++index) {
      const reference::Extended value = reference::read(tensor, index);
      if (value >= (is_signed(dtype) ? -end : 0) && value < end && std::trunc(value) == value)
        continue;
      throw Error(fmt::format("element {} is {}, which {} cannot hold", index,
                              static_cast<double>(value), name_of(dtype)));
    }
  }
  return tabulate({dtype, tensor.shape()},
                  [&](std::int64_t index) { return reference::read(tensor, index); });
}

}  // namespace kernelgate::verify
