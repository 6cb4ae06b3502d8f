// The GPU reads the flag, so the host never waits for it. Zeroing reads nothing, so NaN cannot
// survive it.
#include "kernelgate/ops/update_loss_scaling.h"
#include "kernels/cuda/transfer.cuh"
#include "kernels/ops/loss_scale_step.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

/// For one thread.
template <class C>
struct StepLossScale {
  LossScaleRule<C> rule;
  Flag found;
  Pointer<const C> scale;
  Pointer<const std::int32_t> good;
  Pointer<const std::int32_t> bad;
  Pointer<C> scale_out;
  Pointer<std::int32_t> good_out;
  Pointer<std::int32_t> bad_out;

  __device__ void operator()() const {
    const LossScale<C> next = rule.next({scale.read(), good.read(), bad.read()}, found.read() != 0);
    scale_out.write(0, next.scale);
    good_out.write(0, next.good_steps);
    bad_out.write(0, next.bad_steps);
  }
};

template <class C>
void update(Stream& stream, const Call& call) {
  const Flag found = Flag::of(call, "found_infinite");
  transfer(stream, call.inputs("xs"), call.outputs("ys"), {found, Transfer::zero, Transfer::copy});
  stream.launch(Grid{1, 1}, StepLossScale<C>{
                                LossScaleRule<C>::of(call),
                                found,
                                input<C>(call, "loss_scaling"),
                                input<std::int32_t>(call, "good_steps"),
                                input<std::int32_t>(call, "bad_steps"),
                                output<C>(call, "loss_scaling_out"),
                                output<std::int32_t>(call, "good_steps_out"),
                                output<std::int32_t>(call, "bad_steps_out"),
                            });
}

}  // namespace

void add_update_loss_scaling(Entries& entries) {
  add_floats(entries, update_loss_scaling_schema(),
             {update<float>, update<double>, update<float>, update<float>});
}

}  // namespace KERNELGATE_CUDA
