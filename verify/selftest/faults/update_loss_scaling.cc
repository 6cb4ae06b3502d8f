#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct Update {
  enum class Fires : std::uint8_t { on_reaching, on_equality, on_passing };

  KernelBehavior behavior = {};
  Fires fires = Fires::on_reaching;
  bool no_ceiling = false;
  bool no_floor = false;
  bool zeroes_by_product = false;
  bool clears_before_copying = false;
  bool keeps_other_counter = false;
  bool ignores_stop = false;

  void transfer(const Tensor& x, const Tensor& y, bool found) const {
    if (found && zeroes_by_product) {
      std::vector<double> values = behavior.load<double>(x);
      std::ranges::transform(values, values.begin(), [](double value) { return value * 0; });
      behavior.store(y, values);
      return;
    }
    if (found || clears_before_copying) std::fill_n(y.data<char>(), y.bytes(), 0);
    if (!found) copy_bytes(x, y);
  }

  bool is_due(std::int64_t steps, std::int64_t interval) const {
    if (fires == Fires::on_equality) return steps == interval;
    return steps >= interval + (fires == Fires::on_passing ? 1 : 0);
  }

  /// The scale is exact, so its one product is in the compute type whatever `Real` is.
  template <class Real>
  void run(const Call& call) const {
    const bool found = scalar_input<float>(call, "found_infinite") != 0;
    for (std::size_t member = 0; member < call.inputs("xs").size(); ++member) {
      transfer(call.inputs("xs")[member], call.outputs("ys")[member], found);
    }
    auto scale = scalar_input<double>(call, "loss_scaling");
    std::int64_t good = *call.input("good_steps").data<std::int32_t>();
    std::int64_t bad = *call.input("bad_steps").data<std::int32_t>();
    if (!call.flag("stop_update") || ignores_stop) {
      std::int64_t& steps = found ? bad : good;
      if (!keeps_other_counter) (found ? good : bad) = 0;
      if (is_due(++steps, call.integer(found ? "decr_every_n_nan_or_inf" : "incr_every_n_steps"))) {
        steps = 0;
        const double next = narrowed(compute_type(call.dtype()),
                                     scale * call.real(found ? "decr_ratio" : "incr_ratio"));
        if (std::isfinite(next) || no_ceiling)
          scale = found && !no_floor ? std::max(next, 1.0) : next;
      }
    }
    behavior.store(call, "loss_scaling_out", std::vector{scale});
    *call.output("good_steps_out").data<std::int32_t>() = static_cast<std::int32_t>(good);
    *call.output("bad_steps_out").data<std::int32_t>() = static_cast<std::int32_t>(bad);
  }
};

}  // namespace

void add_update_loss_scaling_selftests(SelftestKernels& all) {
  SelftestList<Update> list(all, update_loss_scaling_schema());
  list.fault("the scale grows to infinity", {.no_ceiling = true});
  list.fault("the scale shrinks below 1", {.no_floor = true});
  list.fault("zeroes by multiplying, which keeps NaN", {.zeroes_by_product = true});
  list.fault("in place, clears its own input", {.clears_before_copying = true});
  list.fault("the other counter is not reset", {.keeps_other_counter = true});
  list.fault("fires one step late", {.fires = Update::Fires::on_passing});
  list.fault("stop_update is ignored", {.ignores_stop = true});
  list.allowed_fault("a counter past its interval never fires", "a convention",
                     {.fires = Update::Fires::on_equality});
}

}  // namespace kernelgate::verify
