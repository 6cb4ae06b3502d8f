// What is particular to the fusion. The mask and the forward norm, which have planted faults of
// their own, come from the library.

#include "kernels/ops/dropout_factor.h"
#include "verify/selftest/faults/faults.h"
#include "verify/selftest/faults/layer_norm_grad.h"

namespace kernelgate::verify {
namespace {

struct Fused {
  KernelBehavior behavior = {};
  bool rounds_each_step = false;
  bool bias_after_dropout = false;
  bool drops_residual = false;
  bool mask_restarts_each_row = false;
  bool inference_skips_bias = false;
  bool normalizes_unrounded = false;
  bool multiplies_by_mask = false;

  std::vector<std::uint8_t> draw(const Call& call) const {
    const Tensor& x = call.input("x");
    std::vector<std::uint8_t> mask(x.elements(), 1);
    if (call.flag("is_test")) return mask;
    const philox::Stream stream = dropout_stream(call);
    const std::uint32_t threshold = philox::keep_threshold(call.real("p"));
    mask.resize(mask.size() + philox::kFieldsPerBlock);
    for (std::int64_t first = 0; first < x.elements(); first += philox::kFieldsPerBlock) {
      decide_block(stream, threshold, first / philox::kFieldsPerBlock, &mask[first]);
    }
    const std::int64_t width = normalized_rows(call).width;
    for (std::int64_t index = width; mask_restarts_each_row && index < x.elements(); ++index) {
      mask[index] = mask[index - width];
    }
    std::copy_n(mask.begin(), x.elements(), call.output("mask").data<std::uint8_t>());
    return mask;
  }

  /// In the compute type, which holds any stored sum.
  template <class Real>
  void normalize(const Call& call, const std::vector<Real>& sum) const {
    const DType compute = compute_type(call.dtype());
    const auto widened = [&](const std::vector<Real>& values, const Shape& shape) {
      Tensor tensor(compute, shape);
      KernelBehavior().store(tensor, values);
      return tensor;
    };
    const std::int64_t width = normalized_rows(call).width;
    const Tensor scale = widened(behavior.load_or<Real>(call, "scale", width, 1), {width});
    const Tensor bias = widened(behavior.load_or<Real>(call, "bias", width, 0), {width});
    Tensor y = widened(sum, call.input("x").shape());
    layer_norm({y, &scale, &bias}, {y, call.outputs("mean")[0], call.outputs("variance")[0]},
               {call.real("epsilon"), call.integer("begin_norm_axis")});
    behavior.store(call, "y", KernelBehavior().load<Real>(y));
  }

  template <class Real>
  void run(const Call& call) const {
    const std::size_t width = normalized_rows(call).width;
    const std::vector<std::uint8_t> mask = draw(call);
    const std::vector<Real> x = behavior.load<Real>(call.input("x"));
    std::vector<Real> x_bias = behavior.load_or<Real>(call, "x_bias", width, 0);
    if (inference_skips_bias && call.flag("is_test")) x_bias.assign(width, 0);
    std::vector<Real> sum = behavior.load<Real>(call.input("residual"));
    const auto step = [&](Real value) {
      // To T's precision, with the compute type's range.
      const Real rounded = narrowed(call.dtype(), value);
      return rounds_each_step && std::isfinite(rounded) && std::abs(value) > 1 ? rounded : value;
    };
    const auto factor = static_cast<Real>(dropout_factor(call));
    for (std::size_t index = 0; index < sum.size(); ++index) {
      const Real offset = x_bias[index % width];
      const Real value = step(step(x[index] + (bias_after_dropout ? 0 : offset)) * factor);
      if (mask[index] != 0 || multiplies_by_mask) sum[index] += value * mask[index];
      if (mask[index] == 0 && drops_residual) sum[index] = 0;
      if (bias_after_dropout) sum[index] += offset;
    }
    behavior.store(call, "sum", sum);
    normalize(call, normalizes_unrounded ? sum : behavior.load<Real>(call.output("sum")));
  }
};

struct FusedGrad {
  KernelBehavior behavior = {};
  bool sums_without_mask = false;
  bool masks_dresidual = false;
  bool never_upscales = false;
  bool sums_rounded_dx = false;
  bool fast_path_skips_dx = false;
  bool multiplies_by_mask = false;

  template <class Real>
  void run(const Call& call) const {
    const Rows rows = normalized_rows(call);
    const std::vector<Real> dresidual = sound_norm_gradient<Real>(behavior, call);
    const auto factor = static_cast<Real>(never_upscales ? 1 : dropout_factor(call));
    std::vector<Real> dx = dresidual;
    for (std::size_t index = 0; index < dx.size(); ++index) {
      const bool kept = call.flag("is_test") ||
                        (call.real("p") < 1 && call.input("mask").data<std::uint8_t>()[index] != 0);
      dx[index] = kept || multiplies_by_mask ? dx[index] * (kept ? factor : 0) : 0;
    }
    behavior.store(call, "dresidual", masks_dresidual ? dx : dresidual);
    const bool is_fast = rows.width == 1024 && call.real("p") == 0 && !call.has_output("dx_bias");
    if (!fast_path_skips_dx || !is_fast) behavior.store(call, "dx", dx);
    std::vector<Real> dx_bias(rows.width);
    for (std::int64_t column = 0; column < rows.width; ++column) {
      dx_bias[column] = behavior.sum(rows.count, [&](std::size_t row) {
        const std::size_t index = row * rows.width + column;
        if (sums_without_mask) return dresidual[index] * factor;
        return sums_rounded_dx ? narrowed(call.dtype(), dx[index]) : dx[index];
      });
    }
    behavior.store(call, "dx_bias", dx_bias);
  }
};

}  // namespace

void add_fused_dropout_add_layer_norm_selftests(SelftestKernels& all) {
  SelftestList<Fused> list(all, fused_dropout_add_layer_norm_schema());
  list.sound("a chain, rounded to T at each step",
             {.behavior = {.plain = true}, .rounds_each_step = true});
  list.fault("x_bias is added after dropout", {.bias_after_dropout = true});
  list.fault("the residual is dropped too", {.drops_residual = true});
  list.fault("the mask restarts in each row", {.mask_restarts_each_row = true});
  list.fault("inference leaves out x_bias", {.inference_skips_bias = true});
  list.fault("the norm is of the unrounded sum", {.normalizes_unrounded = true});
  list.allowed_fault("a dropped NaN stays", "a convention", {.multiplies_by_mask = true});
}

void add_fused_dropout_add_layer_norm_grad_selftests(SelftestKernels& all) {
  SelftestList<FusedGrad> list(all, fused_dropout_add_layer_norm_grad_schema());
  list.sound("sequential sums, and a product with the mask",
             {.behavior = {.plain = true, .order = Order::sequential}, .multiplies_by_mask = true});
  list.fault("dx_bias is summed without the mask", {.sums_without_mask = true});
  list.fault("dresidual is masked too", {.masks_dresidual = true});
  list.fault("the gradient is not upscaled", {.never_upscales = true});
  list.fault("no dx at 1,024 columns with p = 0 and no dx_bias", {.fast_path_skips_dx = true});
  list.fault("dx_bias sums dx as stored", {.sums_rounded_dx = true});
}

}  // namespace kernelgate::verify
