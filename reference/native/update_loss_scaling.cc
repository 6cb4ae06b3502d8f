#include <functional>

#include "reference/native/native.h"

namespace kernelgate::reference {
namespace {

struct State {
  Extended scale;
  Extended good;
  Extended bad;
};

/// `reaches` says whether a counter has reached its interval.
template <class Reaches>
State next_state(const Call& call, State state, Reaches reaches) {
  if (call.flag("stop_update")) return state;
  const auto times = [&](std::string_view ratio) {
    return compute_format<Precise>(call).round(
        to_extended(Precise(state.scale) * call.real(ratio)));
  };
  if (is_set(call, "found_infinite")) {
    if (!reaches(state.bad + 1, call.integer("decr_every_n_nan_or_inf"))) {
      return {state.scale, 0, state.bad + 1};
    }
    return {std::max(times("decr_ratio"), Extended{1}), 0, 0};
  }
  if (!reaches(state.good + 1, call.integer("incr_every_n_steps"))) {
    return {state.scale, state.good + 1, 0};
  }
  return {std::isfinite(times("incr_ratio")) ? times("incr_ratio") : state.scale, 0, 0};
}

void update(const Call& call, Expectations& expect) {
  const std::span<const Tensor> xs = call.inputs("xs");
  const bool found = is_set(call, "found_infinite");
  for (std::size_t member = 0; member < xs.size(); ++member) {
    NativeOutput y(call, expect, "ys", {}, member);
    for (std::int64_t i = 0; i < xs[member].elements(); ++i) {
      y.add(found ? 0 : read<double>(xs[member], i), exact<double>());
    }
  }

  const State before{read(call.input("loss_scaling"), 0), read(call.input("good_steps"), 0),
                     read(call.input("bad_steps"), 0)};
  const State after = next_state(call, before, std::greater_equal<Extended>());
  // By another convention a counter that is already past its interval never fires, and so wraps.
  State conventional = next_state(call, before, std::equal_to<Extended>());
  for (Extended* counter : {&conventional.good, &conventional.bad}) {
    if (*counter == 0x1p31) *counter = -0x1p31;
  }
  const auto expect_field = [&](std::string_view output, Extended State::* field) {
    NativeOutput(call, expect, output).add(after.*field, exact<Extended>(conventional.*field));
  };
  expect_field("loss_scaling_out", &State::scale);
  expect_field("good_steps_out", &State::good);
  expect_field("bad_steps_out", &State::bad);
}

}  // namespace

Reference update_loss_scaling_reference() {
  return {.instances = {update, update, update}};
}

}  // namespace kernelgate::reference
