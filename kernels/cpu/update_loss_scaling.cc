// Zeroing reads nothing, so NaN cannot survive it. A good step in place wakes no thread.
#include "kernelgate/ops/update_loss_scaling.h"
#include "kernels/cpu/loops-inl.h"
#include "kernels/ops/loss_scale_step.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void update(Context& context, const Call& call) {
  const std::span<const Tensor> xs = call.inputs("xs");
  const std::span<const Tensor> ys = call.outputs("ys");
  const bool found = flag_input(call, "found_infinite");
  const auto same_buffer = [](const Tensor& x, const Tensor& y) { return x.data() == y.data(); };
  if (found || !std::ranges::equal(xs, ys, same_buffer)) {
    const bool large = are_large(context, ys);
    parallel_list(context, xs, [&](std::size_t member, Interval range) {
      const Output<T> y{ys[member].data<T>(), large};
      if (found) {
        fill_with_zeros(y, range);
      } else {
        copy(xs[member].data<T>(), y, range);
      }
    });
  }
  step_loss_scale<Compute<T>>(call, found);
}

}  // namespace

void add_update_loss_scaling(Backend& backend) {
  add_float_kernels(backend, update_loss_scaling_schema(),
                    {update<float>, update<double>, update<Float16>, update<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
