#include "reference/graph/error_model.h"

#include "reference/formula.h"

namespace kernelgate::reference {
namespace {

/// The largest distances from the correctly rounded result in the CUDA Programming Guide's tables
/// of standard functions, over f32 and f64. None is below 2, which the fast division and roots
/// need.
double documented_ulps(Primitive primitive) {
  if (primitive == Primitive::erfc) return 5;
  return primitive == Primitive::power || primitive == Primitive::tan ? 4 : 2;
}

/// In roundings. Each function's usual method finds a result near 0 from terms near 1.
double absolute_roundings(Primitive primitive) {
  switch (primitive) {
    case Primitive::log:      // lg2.approx is within 2^-22 near 1.
    case Primitive::sigmoid:  // (tanh(x/2) + 1) / 2
      return 4;
    case Primitive::tanh:  // 1 − 2 / (exp(2x) + 1)
      return 8;
    case Primitive::erf:  // Abramowitz and Stegun's 7.1.26 is within 1.5e-7, before it is rounded.
    case Primitive::erfc:
      return 16;
    default:
      return 0;
  }
}

void add_fast_math(Primitive primitive, ErrorModel& model) {
  constexpr double kPolynomialExp = 1e-4;
  constexpr double kTanhApprox = 0x1p-11;
  switch (primitive) {
    case Primitive::exp:
      model.relative += kPolynomialExp;
      break;
    case Primitive::tanh:
      model.relative += kTanhApprox;
      break;
    case Primitive::sigmoid:
      model.relative += kPolynomialExp;
      model.absolute += kTanhApprox / 2;
      break;
    case Primitive::log:  // __logf
      model.relative += 2 * model.roundoff;
      model.absolute = std::exp2(-21.41);
      break;
    case Primitive::sin:  // __sinf and __cosf
    case Primitive::cos:
      model.absolute = std::exp2(-21.19);
      break;
    default:
      break;
  }
}

void add_standard(const Node& node, const BoundOptions& options, ErrorModel& model) {
  const Primitive primitive = node.primitive;
  const Format<Extended>& compute = format_of(options.compute);
  model.input = 2 * compute.unit_roundoff;
  model.absolute = absolute_roundings(primitive) * model.roundoff;
  if (options.compute == DType::f32) model.flushed = compute.smallest_normal;
  // __expf(x) is within 2 + 1.173·|x| ULP, and these three are made with it.
  if (primitive == Primitive::exp || primitive == Primitive::sigmoid ||
      primitive == Primitive::power) {
    model.growth = 2 * 1.173 * model.roundoff;
  }
  if (options.allows(Allow::fast_math)) add_fast_math(primitive, model);
  if (primitive != Primitive::matmul) return;
  // Matrix units truncate, which is up to twice as far off as rounding.
  model.roundoff *= 2;
  if (options.allows(Allow::tf32) && options.compute == DType::f32) model.operand = 0x1p-10;
  const bool is_fp8 = size_of(node.dtype) == 1;
  if (options.allows(Allow::fp8_accumulate) && is_fp8) model.roundoff = 0x1p-13;
}

/// A kernel computes in C, unless the reference itself computes in less.
DType arithmetic_type(const Node& node, const BoundOptions& options) {
  if (node.primitive == Primitive::cast || node.primitive == Primitive::store) return node.dtype;
  if (node.dtype == DType::f64) return options.compute;
  const bool is_as_written = options.bound != Bound::strict && node.primitive != Primitive::matmul;
  return is_as_written ? node.dtype : DType::f32;
}

}  // namespace

double ErrorModel::roundings(std::int64_t additions, bool is_zero_mean) const {
  constexpr double kStrictRoundings = 8;
  const double any_order = sum_roundings(std::max<std::int64_t>(additions, 0));
  if (bound == Bound::strict) return std::min(any_order, kStrictRoundings);
  return bound == Bound::typical && is_zero_mean ? std::sqrt(any_order) : any_order;
}

ErrorModel error_model(const Node& node, const BoundOptions& options) {
  if (!is_float(node.dtype)) return {};
  if (node.primitive == Primitive::store && options.bound == Bound::strict) return {};
  const Format<Extended>& format = format_of(arithmetic_type(node, options));
  const Format<Extended>& compute = format_of(options.compute);
  ErrorModel model{.roundoff = format.unit_roundoff,
                   .underflow = format.smallest_subnormal(),
                   .relative = (2 * documented_ulps(node.primitive) + 1) * format.unit_roundoff,
                   .lowest = compute.smallest_normal / compute.unit_roundoff,
                   .highest = format.largest / 4,
                   .rescaling_limit = compute.largest * compute.unit_roundoff,
                   .bound = options.bound,
                   .may_leak_nan = options.has_nan_input};
  if (options.bound != Bound::strict) add_standard(node, options, model);
  return model;
}

}  // namespace kernelgate::reference
