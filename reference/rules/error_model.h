// How far one step of a sound kernel may be off. docs/accuracy.md has each figure's source.
#pragma once

#include <optional>

#include "reference/graph/graph.h"
#include "reference/rules/plain_sum.h"

namespace kernelgate::reference {

/// What an author accepts on purpose.
enum class Allow : std::uint8_t { tf32, fast_math, fp8_accumulate, split_k, fft };

inline constexpr std::array<std::string_view, 5> kAllowNames{"tf32", "fast_math", "fp8_accumulate",
                                                             "split_k", "fft"};

constexpr const auto& names_of(Allow /*any*/) {
  return kAllowNames;
}

/// `typical` is `standard` with √n roundings for a sum of n terms of either sign. Single elements
/// may exceed it, but their root mean square may not.
enum class Bound : std::uint8_t { strict, standard, typical };

struct BoundOptions {
  /// The kernel's compute type C.
  DType compute = DType::f32;
  DType storage = DType::f32;
  std::vector<Allow> allow = {};
  bool has_nan_input = false;
  /// The type that a matrix product may be rounded to before its bias is added, if any. PyTorch
  /// fuses the two only for dense tensors.
  std::optional<DType> product_before_bias = {};
  /// If given, just the nodes from this step of the reference commit errors.
  std::optional<std::string> only_origin = {};

  bool allows(Allow wanted) const { return std::ranges::count(allow, wanted) != 0; }
};

/// The figures for one node. As it is constructed, it allows no error at all.
template <class Number>
struct ErrorModel {
  /// One rounding: relative, and absolute where the result is subnormal.
  Number roundoff = 0;
  Number underflow = 0;
  /// Of an input, where it enters arithmetic.
  Number input = 0;
  /// A function's own error is (relative + growth·|x|)·|f(x)| + absolute.
  Number relative = 0;
  Number growth = 0;
  Number absolute = 0;
  /// An input or a result below this may be flushed to zero.
  Number flushed = 0;
  /// What an operand of a matrix product may lose, relatively, unless TF32 holds it.
  Number operand = 0;
  /// One rounding of a part of a matrix product's sum, if its parts may be added in 16 bits.
  Number partial_sum = 0;
  /// What each element of a matrix product may be off, as a share of the largest norm of a row of
  /// its left factor times that of a column of its right one.
  Number normwise = 0;
  /// The range outside which a value is at the edge of its type.
  Number lowest = 0;
  Number highest = std::numeric_limits<Number>::infinity();
  /// The same for a sum, a factor or a root's argument, which a kernel may scale before or after
  /// that step. For an input that is a factor, it bounds the square.
  Number rescaling_limit = std::numeric_limits<Number>::infinity();
  Bound bound = Bound::strict;
  bool may_leak_nan = false;
  /// Whether it is the sum of a mean. Welford's running mean rounds at every term, even a zero.
  bool may_be_running_mean = false;

  bool allows_plain_sums() const { return bound != Bound::strict; }
  /// The roundings that a sum may commit in so many additions, each of Σ|term|.
  double roundings(std::int64_t additions, bool is_zero_mean) const {
    constexpr double kStrictRoundings = 8;
    const double any_order = sum_roundings(std::max<std::int64_t>(additions, 0));
    if (bound == Bound::strict) return std::min(any_order, kStrictRoundings);
    return bound == Bound::typical && is_zero_mean ? std::sqrt(any_order) : any_order;
  }
};

/// `Number` is Extended or double.
template <class Number>
ErrorModel<Number> error_model(const Node& node, Bound bound, const BoundOptions& options);

/// The most parts that a product of so many terms is split into. It is 0 for one that is not split.
inline double parts_of_sum(std::int64_t terms) {
  constexpr std::int64_t kFewestTermsInAPart = 32;
  constexpr std::int64_t kMostParts = 16;
  const std::int64_t parts = std::min(terms / kFewestTermsInAPart, kMostParts);
  return parts < 2 ? 0 : static_cast<double>(parts);
}

/// A shorter sum is held to its worst case alone.
inline constexpr std::int64_t kFewestRandomTerms = 256;

/// Whether the terms of a sum cancel as random ones of mean zero do, to within 5 deviations or so.
template <class Number>
bool is_zero_mean(Number sum, Number magnitudes, std::int64_t terms) {
  constexpr Number kMostScore = 8;
  return terms >= kFewestRandomTerms &&
         std::abs(sum) * std::sqrt(static_cast<Number>(terms)) < kMostScore * magnitudes;
}

}  // namespace kernelgate::reference
