#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

/// Either direction.
struct Swiglu {
  KernelBehavior behavior = {};
  bool rounds_silu = false;
  bool overflows_exp = false;
  bool clamps_gate = false;
  bool slope_is_sigmoid = false;
  bool reads_overwritten_gate = false;

  /// Of x, and of −x.
  template <class Real>
  std::pair<Real, Real> sigmoids(Real x) const {
    if (overflows_exp) return {std::exp(x) / (1 + std::exp(x)), 1 / (1 + std::exp(x))};
    const Real small = std::exp(-(clamps_gate ? std::min<Real>(std::abs(x), 10) : std::abs(x)));
    return {(x < 0 ? small : 1) / (1 + small), (x < 0 ? 1 : small) / (1 + small)};
  }

  template <class Real>
  void run(const Call& call) const {
    const bool is_gradient = &call.schema() == &swiglu_grad_schema();
    std::vector<Real> gates = behavior.load<Real>(call.input("gate"));
    std::vector<Real> others = behavior.load<Real>(call.input("up"));
    if (is_gradient) {
      const std::vector<Real> dy = behavior.load<Real>(call.input("dy"));
      for (std::size_t index = 0; index < gates.size(); ++index) {
        const auto [open, closed] = sigmoids(gates[index]);
        others[index] *= dy[index];
        others[index] *= slope_is_sigmoid ? open : open + gates[index] * open * closed;
      }
      behavior.store(call, "dgate", others);
      if (reads_overwritten_gate) gates = behavior.load<Real>(call.input("gate"));
      others = dy;
    }
    for (std::size_t index = 0; index < gates.size(); ++index) {
      const Real silu = gates[index] * sigmoids(gates[index]).first;
      others[index] *= rounds_silu ? narrowed(call.dtype(), silu) : silu;
    }
    behavior.store(call, is_gradient ? "dup" : "y", others);
  }
};

}  // namespace

void add_swiglu_selftests(SelftestKernels& all) {
  SelftestList<Swiglu> list(all, swiglu_schema());
  list.sound("silu rounded to T", {.behavior = {.plain = true}, .rounds_silu = true});
  list.fault("exp(gate) overflows", {.behavior = {.plain = true}, .overflows_exp = true});
  list.fault("the gate is clamped at 10", {.clamps_gate = true});
  list.fault("the tail is lost", {.behavior = {.tail = Tail::lost}});
}

void add_swiglu_grad_selftests(SelftestKernels& all) {
  SelftestList<Swiglu> list(all, swiglu_grad_schema());
  list.sound("silu rounded to T", {.behavior = {.plain = true}, .rounds_silu = true});
  list.fault("the slope lacks its second term", {.slope_is_sigmoid = true});
  list.fault("in place, dup is made from dgate", {.reads_overwritten_gate = true});
}

}  // namespace kernelgate::verify
