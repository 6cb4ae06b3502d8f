#include "kernelgate/error.h"
#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct Lamb {
  KernelBehavior behavior = {};
  bool reciprocal_corrections = false;
  bool no_correction = false;
  bool drops_small_power = false;
  bool advanced_powers = false;
  bool epsilon_inside_root = false;
  bool decay_in_gradient = false;
  bool freezes_zero_weights = false;
  bool small_norm_is_zero = false;
  bool clamps_ratio = false;
  bool ignores_always_adapt = false;
  bool leaves_param = false;
  bool skips_zero_rate = false;
  bool powers_advance_on_skip = false;
  bool powers_need_device = false;
  bool moments_twice = false;
  bool update_into_gradient = false;

  void advance_powers(const Call& call) const {
    for (const std::string beta : {"beta1", "beta2"}) {
      behavior.store(call, beta + "_pow_out",
                     std::vector{scalar_input<double>(call, beta + "_pow") * call.real(beta)});
    }
  }

  template <class Real>
  void advance_moments(const Call& call, const std::vector<Real>& w) const {
    const std::vector<Real> gradient = behavior.load<Real>(call.input("grad"));
    std::vector<Real> first = behavior.load<Real>(call.input("moment1"));
    std::vector<Real> second = behavior.load<Real>(call.input("moment2"));
    const Real beta1 = call.real("beta1");
    const Real beta2 = call.real("beta2");
    const Real decay = call.real("weight_decay");
    for (std::size_t index = 0; index < w.size(); ++index) {
      const Real g = decay_in_gradient ? gradient[index] + decay * w[index] : gradient[index];
      first[index] = behavior.multiply_add(beta1, first[index], (1 - beta1) * g);
      second[index] = behavior.multiply_add(beta2, second[index], (1 - beta2) * (g * g));
    }
    behavior.store(call, "moment1_out", first);
    behavior.store(call, "moment2_out", second);
  }

  template <class Real>
  Real correction(const Call& call, const std::string& beta) const {
    Real power = scalar_input<Real>(call, beta + "_pow");
    if (advanced_powers) power *= static_cast<Real>(call.real(beta));
    return no_correction || (drops_small_power && power < Real(0.005)) ? 1 : 1 - power;
  }

  template <class Real>
  std::vector<Real> direction(const Call& call, const std::vector<Real>& w) const {
    std::vector<Real> u = behavior.load<Real>(call.output("moment1_out"));
    const std::vector<Real> second = behavior.load<Real>(call.output("moment2_out"));
    const auto corrected = [this](Real moment, Real by) {
      return reciprocal_corrections ? moment * (1 / by) : moment / by;
    };
    const Real correction1 = correction<Real>(call, "beta1");
    const Real correction2 = correction<Real>(call, "beta2");
    const Real epsilon = call.real("epsilon");
    const Real decay = decay_in_gradient ? 0 : call.real("weight_decay");
    for (std::size_t index = 0; index < w.size(); ++index) {
      const Real square = corrected(second[index], correction2);
      const Real divisor =
          epsilon_inside_root ? std::sqrt(square + epsilon) : std::sqrt(square) + epsilon;
      u[index] = behavior.multiply_add(decay, w[index], corrected(u[index], correction1) / divisor);
    }
    return u;
  }

  template <class Real>
  Real trust_ratio(const Call& call, const std::vector<Real>& w, const std::vector<Real>& u) const {
    if (call.real("weight_decay") == 0 && (!call.flag("always_adapt") || ignores_always_adapt))
      return 1;
    const auto norm = [this](const std::vector<Real>& v) {
      return std::sqrt(
          behavior.sum(v.size(), [&](std::size_t index) { return v[index] * v[index]; }));
    };
    const Real w_norm = norm(w);
    const Real u_norm = norm(u);
    if (!(u_norm > 0) || !(w_norm > 0 || (w_norm == 0 && freezes_zero_weights))) return 1;
    if (small_norm_is_zero && w_norm < Real(1e-6)) return 1;
    return clamps_ratio ? std::min(w_norm / u_norm, Real(10)) : w_norm / u_norm;
  }

  template <class Real>
  void run(const Call& call) const {
    if (powers_need_device && call.input("beta1_pow").device() == Device::host) {
      throw Error("a host pointer was passed to the device");
    }
    if (scalar_input<float>(call, "skip_update") != 0 ||
        (skips_zero_rate && scalar_input<double>(call, "learning_rate") == 0)) {
      for (const OutputSpec& spec : call.schema().outputs) {
        if (call.has_output(spec.name))
          copy_bytes(call.input(spec.replaces), call.output(spec.name));
      }
      if (powers_advance_on_skip) advance_powers(call);
      return;
    }
    const bool has_master = call.flag("multi_precision");
    std::vector<Real> w = behavior.load<Real>(call.input(has_master ? "master_param" : "param"));
    advance_moments(call, w);
    if (moments_twice) advance_moments(call, w);
    const std::vector<Real> u = direction(call, w);
    if (update_into_gradient) behavior.store(call.input("grad"), u);
    const Real rate = trust_ratio(call, w, u) * scalar_input<Real>(call, "learning_rate");
    for (std::size_t index = 0; index < w.size(); ++index) {
      w[index] = behavior.multiply_add(-rate, u[index], w[index]);
    }
    behavior.store(call, "master_param_out", w);
    if (!has_master || !leaves_param) behavior.store(call, "param_out", w);
    advance_powers(call);
  }
};

}  // namespace

void add_lamb_selftests(SelftestKernels& all) {
  SelftestList<Lamb> list(all, lamb_schema());
  list.sound("sequential sums, without FMA",
             {.behavior = {.plain = true, .order = Order::sequential}});
  list.sound("blocked sums, reciprocals and FMA",
             {.behavior = {.plain = true, .order = Order::blocked, .fused = true},
              .reciprocal_corrections = true});
  list.fault("no bias correction", {.no_correction = true});
  list.fault("no bias correction once a power is small", {.drops_small_power = true});
  list.fault("corrects with the next step's powers", {.advanced_powers = true});
  list.fault("epsilon is inside the root", {.epsilon_inside_root = true});
  list.fault("decay is added to the gradient", {.decay_in_gradient = true});
  list.fault("zero weights get a ratio of 0", {.freezes_zero_weights = true});
  list.fault("the ratio is clamped to 10", {.clamps_ratio = true});
  list.fault("a norm under 1e-6 counts as 0", {.small_norm_is_zero = true});
  list.fault("a rate of 0 freezes the moments", {.skips_zero_rate = true});
  list.fault("always_adapt is ignored", {.ignores_always_adapt = true});
  list.fault("param_out is left behind its master", {.leaves_param = true});
  list.fault("a skipped step advances the powers", {.powers_advance_on_skip = true});
  list.fault("fails with beta1_pow on the host",
             {.behavior = {.on_device = true}, .powers_need_device = true});
  list.fault("in place, the moments advance twice", {.moments_twice = true});
  list.fault("uses grad as scratch memory", {.update_into_gradient = true});
}

}  // namespace kernelgate::verify
