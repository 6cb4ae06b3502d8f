#include "kernelgate/ops/update_loss_scaling.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"
#include "kernels/ops/loss_scale_step.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void update(Context& context, const Call& call) {
  const std::span<const Tensor> xs = call.inputs("xs");
  const std::span<const Tensor> ys = call.outputs("ys");
  const bool found = flag_input(call, "found_infinite");
  for (std::size_t member = 0; member < xs.size(); ++member) {
    if (found) {
      for_each_block(context, ys[member].elements(),
                     [&](Interval range) { mapped<T>(ys[member], range).setZero(); });
    } else {
      copy<T>(context, xs[member], ys[member]);
    }
  }
  step_loss_scale<Compute<T>>(call, found);
}

}  // namespace

void add_update_loss_scaling(Backend& backend) {
  add_float_kernels(backend, update_loss_scaling_schema(),
                    {update<float>, update<double>, update<Float16>, update<BFloat16>});
}

}  // namespace kernelgate::eigen
