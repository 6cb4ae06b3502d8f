#include <numbers>

#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

/// Either direction.
struct Gelu {
  KernelBehavior behavior = {};
  bool adds_one_to_erf = false;
  bool always_approximate = false;
  bool short_constant = false;
  bool is_relu_past_four = false;
  bool slope_lacks_cubic = false;

  /// The gate, and its derivative.
  template <class Real>
  std::pair<Real, Real> gate(Real x, bool is_approximate, bool with_derivative) const {
    constexpr Real kRootOfHalf = std::numbers::sqrt2_v<Real> / 2;
    constexpr Real kDensity =
        std::numbers::inv_sqrtpi_v<long double> / std::numbers::sqrt2_v<long double>;
    if (is_relu_past_four && std::abs(x) > 4) return {x > 0 ? 1 : 0, 0};
    if (!is_approximate) {
      const Real scaled = x * (short_constant ? Real(0.7071) : kRootOfHalf);
      return {(adds_one_to_erf ? 1 + std::erf(scaled) : std::erfc(-scaled)) / 2,
              with_derivative ? kDensity * std::exp(-x * x / 2) : 0};
    }
    constexpr auto kCubic = static_cast<Real>(0.044715L);
    const Real u = 4 * kDensity * x * (1 + kCubic * x * x);
    const Real small = std::exp(-std::abs(u));
    const Real growth = slope_lacks_cubic ? 1 : 1 + 3 * kCubic * x * x;
    return {(u < 0 ? small : 1) / (1 + small),
            small / ((1 + small) * (1 + small)) * 4 * kDensity * growth};
  }

  template <class Real>
  void run(const Call& call) const {
    const bool is_approximate = always_approximate || call.integer("approximate") != 0;
    const bool is_gradient = &call.schema() == &gelu_grad_schema();
    std::vector<Real> values = behavior.load<Real>(call.input("x"));
    const std::vector<Real> dy =
        is_gradient ? behavior.load<Real>(call.input("dy")) : std::vector<Real>();
    for (std::size_t index = 0; index < values.size(); ++index) {
      Real& x = values[index];
      const auto [open, derivative] = gate(x, is_approximate, is_gradient);
      x = is_gradient ? (open + x * derivative) * dy[index] : x * open;
    }
    behavior.store(call, is_gradient ? "dx" : "y", values);
  }
};

}  // namespace

void add_gelu_selftests(SelftestKernels& all) {
  SelftestList<Gelu> list(all, gelu_schema());
  list.allowed_fault("1 + erf cancels in the tail", "erf's absolute error",
                     {.behavior = {.plain = true}, .adds_one_to_erf = true});
  list.fault("it is always the approximation", {.always_approximate = true});
  list.fault("a constant has four digits", {.short_constant = true});
  list.fault("it is ReLU past 4", {.is_relu_past_four = true});
  list.fault("results are truncated", {.behavior = {.rounding = Rounding::truncating}});
}

void add_gelu_grad_selftests(SelftestKernels& all) {
  SelftestList<Gelu> list(all, gelu_grad_schema());
  list.sound("1 + erf", {.behavior = {.plain = true}, .adds_one_to_erf = true});
  list.fault("it is always the approximation", {.always_approximate = true});
  list.fault("the slope lacks the cubic term", {.slope_lacks_cubic = true});
  list.fault("it is ReLU's past 4", {.is_relu_past_four = true});
}

}  // namespace kernelgate::verify
