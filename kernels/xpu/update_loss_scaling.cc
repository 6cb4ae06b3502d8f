// The device reads the flag if it has it. Zeroing reads nothing, so NaN cannot survive it.
#include "kernelgate/ops/update_loss_scaling.h"
#include "kernels/ops/loss_scale_step.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/transfer.h"

namespace kernelgate::xpu {
namespace {

struct ScalingState {
  Global<float> scale;
  Global<std::int32_t> good_steps;
  Global<std::int32_t> bad_steps;
};

/// For one core.
struct StepLossScale {
  LossScaleRule<float> rule;
  Flag found;
  ScalingState in;
  ScalingState out;

  void operator()(Core& core) const {
    const LossScale<float> next =
        rule.next({fetch(core, in.scale), fetch(core, in.good_steps), fetch(core, in.bad_steps)},
                  found.read(core) != 0);
    put(core, out.scale, next.scale);
    put(core, out.good_steps, next.good_steps);
    put(core, out.bad_steps, next.bad_steps);
  }
};

void update(Driver& driver, const Call& call) {
  const Flag found = Flag::of(call, "found_infinite");
  transfer(driver, call.inputs("xs"), call.outputs("ys"), found, Transfer::zero, Transfer::copy);
  const ScalingState in{input<float>(call, "loss_scaling"), input<std::int32_t>(call, "good_steps"),
                        input<std::int32_t>(call, "bad_steps")};
  const ScalingState out{output<float>(call, "loss_scaling_out"),
                         output<std::int32_t>(call, "good_steps_out"),
                         output<std::int32_t>(call, "bad_steps_out")};
  driver.launch({}, StepLossScale{LossScaleRule<float>::of(call), found, in, out});
}

}  // namespace

void add_update_loss_scaling(Operators& operators) {
  operators.add_floats(update_loss_scaling_schema(), {update, update, update});
}

}  // namespace kernelgate::xpu
