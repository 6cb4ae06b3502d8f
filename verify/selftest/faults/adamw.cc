#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct Adamw {
  KernelBehavior behavior = {};
  bool epsilon_before_correction = false;
  bool decays_after_step = false;
  bool second_moment_unscaled = false;
  bool skip_advances_powers = false;
  bool reads_params_for_masters = false;

  template <class Real>
  void step_member(const Call& call, std::size_t member) const {
    const auto load = [&](const char* name) {
      return behavior.load<Real>(call.inputs(name)[member]);
    };
    const bool has_master = call.has_input("master_params");
    const Real beta1 = call.real("beta1");
    const Real beta2 = call.real("beta2");
    const Real scale = behavior.load_or<Real>(call, "grad_scale", 1, 1).front();
    const Real rate = scalar_input<Real>(call, "learning_rate");
    const Real correction1 = 1 - scalar_input<Real>(call, "beta1_pow");
    const Real correction2 = 1 - scalar_input<Real>(call, "beta2_pow");
    const Real epsilon =
        call.real("epsilon") / (epsilon_before_correction ? std::sqrt(correction2) : 1);
    const Real kept = 1 - rate * static_cast<Real>(call.real("weight_decay"));

    const std::vector<Real> grad = load("grads");
    std::vector<Real> m = load("moment1");
    std::vector<Real> v = load("moment2");
    std::vector<Real> w =
        load(has_master && !reads_params_for_masters ? "master_params" : "params");
    const DType compute = compute_type(call.dtype());
    for (std::size_t at = 0; at < w.size(); ++at) {
      const Real g = grad[at] * scale;
      const Real root = second_moment_unscaled ? grad[at] : g;
      m[at] = narrowed(compute, beta1 * m[at] + (1 - beta1) * g);
      v[at] = narrowed(compute, beta2 * v[at] + (1 - beta2) * root * root);
      const Real step = rate * (m[at] / correction1 / (std::sqrt(v[at] / correction2) + epsilon));
      w[at] = decays_after_step ? (w[at] - step) * kept : w[at] * kept - step;
    }
    behavior.store(call.outputs("moment1_out")[member], m);
    behavior.store(call.outputs("moment2_out")[member], v);
    behavior.store(call.outputs("params_out")[member], w);
    if (has_master) behavior.store(call.outputs("master_params_out")[member], w);
  }

  template <class Real>
  void run(const Call& call) const {
    const bool skips = scalar_input<Real>(call, "skip_update") != 0;
    for (std::size_t member = 0; member < call.inputs("params").size(); ++member) {
      if (!skips) step_member<Real>(call, member);
      for (const OutputSpec& spec : call.schema().outputs) {
        if (skips && spec.presence == Presence::list && call.has_output(spec.name))
          copy_bytes(call.inputs(spec.replaces)[member], call.outputs(spec.name)[member]);
      }
    }
    for (const std::string beta : {"beta1", "beta2"}) {
      const Real factor = skips && !skip_advances_powers ? 1 : call.real(beta);
      behavior.store(call, beta + "_pow_out",
                     std::vector{scalar_input<Real>(call, beta + "_pow") * factor});
    }
  }
};

}  // namespace

void add_adamw_selftests(SelftestKernels& all) {
  SelftestList<Adamw> list(all, adamw_schema());
  list.sound("plain arithmetic", {.behavior = {.plain = true}});
  list.fault("epsilon is added before the bias correction", {.epsilon_before_correction = true});
  list.fault("the step is decayed too", {.decays_after_step = true});
  list.fault("moment2 lacks grad_scale", {.second_moment_unscaled = true});
  list.fault("a skipped step advances the powers", {.skip_advances_powers = true});
  list.fault("params are read in place of the masters", {.reads_params_for_masters = true});
}

}  // namespace kernelgate::verify
