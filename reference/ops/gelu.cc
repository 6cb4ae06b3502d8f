#include "kernelgate/ops/gelu.h"

#include <numbers>

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

// Neither 1 + erf nor 1 + tanh appears, because they cancel in the negative tail.

constexpr Extended kRootOfHalf = std::numbers::sqrt2_v<Extended> / 2;
constexpr Extended kDensityAtZero = kRootOfHalf * std::numbers::inv_sqrtpi_v<Extended>;
/// The approximation is (1 + tanh(u/2)) / 2 = sigmoid(u), with u = kLinear·x + kCubic·x³.
constexpr Extended kLinear = 4 * kDensityAtZero;
constexpr Extended kCubic = 0.044715L * kLinear;

bool is_approximate(const Block& block) {
  return block.call().integer("approximate") == static_cast<int>(GeluApproximation::tanh);
}

Value normal_distribution(Value x) {
  return 0.5 * erfc(x * -kRootOfHalf);
}

Value gelu_logit(Value x) {
  return x * (kLinear + kCubic * (x * x));
}

void gelu_values(Block& block) {
  const Value x = block["x"];
  block.expect("y", x * (is_approximate(block) ? sigmoid(gelu_logit(x)) : normal_distribution(x)));
}

Value approximate_slope(Value x) {
  const Value u = gelu_logit(x);
  const Value gate = sigmoid(u);
  return gate + x * (gate * sigmoid(-u)) * (kLinear + 3 * kCubic * (x * x));
}

Value exact_slope(Value x) {
  return normal_distribution(x) + x * (kDensityAtZero * exp(-0.5 * (x * x)));
}

void gelu_gradient(Block& block) {
  const Value x = block["x"];
  block.expect("dx", (is_approximate(block) ? approximate_slope(x) : exact_slope(x)) * block["dy"]);
}

}  // namespace

Reference gelu_reference() {
  return staged_reference(gelu_schema(), {{Cut::elements, gelu_values}});
}

Reference gelu_grad_reference() {
  return staged_reference(gelu_grad_schema(), {{Cut::elements, gelu_gradient}});
}

}  // namespace kernelgate::reference
