#include "reference/rules/error_model.h"

namespace kernelgate::reference {
namespace {

template <class Number>
void add_standard(const Node& node, const BoundOptions& options, ErrorModel<Number>& model) {
  const Function& function = node.primitive->function;
  const auto& compute = format_of<Number>(options.compute);
  model.input = 2 * compute.unit_roundoff;
  model.absolute = function.absolute_roundings * model.roundoff;
  if (options.compute == DType::f32) model.flushed = compute.smallest_normal;
  // __expf(x) is within 2 + 1.173·|x| ULP.
  if (function.uses_exp) model.growth = 2 * 1.173 * model.roundoff;
  if (options.allows(Allow::fast_math)) {
    const FastMath& fast = function.fast_math;
    model.relative += fast.relative + fast.roundings * model.roundoff;
    model.absolute = (fast.is_absolute_alone ? 0 : model.absolute) + fast.absolute;
  }
  if (node.primitive->traits.work != Work::multiply_adds) return;
  // Matrix units truncate, which is up to twice as far off as rounding.
  model.roundoff *= 2;
  if (options.allows(Allow::tf32) && options.compute == DType::f32) model.operand = 0x1p-10;
  const bool is_fp8 = size_of(node.dtype) == 1;
  if (options.allows(Allow::fp8_accumulate) && is_fp8) model.roundoff = 0x1p-13;
  if (options.allows(Allow::split_k) && size_of(options.storage) == 2)
    model.partial_sum = format_of<Number>(options.storage).unit_roundoff;
  if (options.allows(Allow::fft)) model.normwise = 16 * compute.unit_roundoff;
}

/// A kernel computes in C, unless the reference itself computes in less.
DType arithmetic_type(const Node& node, Bound bound, const BoundOptions& options) {
  const Traits& traits = node.primitive->traits;
  if (traits.converts) return node.dtype;
  if (node.dtype == DType::f64) return options.compute;
  const bool is_as_written = bound != Bound::strict && traits.work != Work::multiply_adds;
  return is_as_written ? node.dtype : DType::f32;
}

}  // namespace

template <class Number>
ErrorModel<Number> error_model(const Node& node, Bound bound, const BoundOptions& options) {
  if (!is_float(node.dtype)) return {};
  if (node.is("store") && bound == Bound::strict) return {};
  const auto& format = format_of<Number>(arithmetic_type(node, bound, options));
  const auto& compute = format_of<Number>(options.compute);
  ErrorModel<Number> model{
      .roundoff = format.unit_roundoff,
      .underflow = format.smallest_subnormal(),
      .relative = (2 * node.primitive->function.ulps + 1) * format.unit_roundoff,
      .lowest = compute.smallest_normal / compute.unit_roundoff,
      .highest = format.largest / 4,
      .rescaling_limit = compute.largest * compute.unit_roundoff,
      .bound = bound,
      .may_leak_nan = options.has_nan_input};
  if (bound != Bound::strict) add_standard(node, options, model);
  return model;
}

template ErrorModel<Extended> error_model(const Node&, Bound, const BoundOptions&);
template ErrorModel<double> error_model(const Node&, Bound, const BoundOptions&);

}  // namespace kernelgate::reference
