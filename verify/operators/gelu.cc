#include <numbers>

#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

// Neither 1 + erf nor 1 + tanh appears, because they cancel in the negative tail.

constexpr Extended kRootOfHalf = std::numbers::sqrt2_v<Extended> / 2;
constexpr Extended kDensityAtZero = kRootOfHalf * std::numbers::inv_sqrtpi_v<Extended>;
/// The approximation is (1 + tanh(u/2)) / 2 = sigmoid(u), with u = kLinear·x + kCubic·x³.
constexpr Extended kLinear = 4 * kDensityAtZero;
constexpr Extended kCubic = 0.044715L * kLinear;

bool is_approximate(const GraphBuilder& graph) {
  return graph.call().integer("approximate") == static_cast<int>(GeluApproximation::tanh);
}

Value normal_distribution(Value x) {
  return 0.5 * erfc(x * -kRootOfHalf);
}

Value gelu_logit(Value x) {
  return x * (kLinear + kCubic * (x * x));
}

void gelu_values(GraphBuilder& graph) {
  const Value x = graph.flat("x");
  graph.expect("y", x * (is_approximate(graph) ? sigmoid(gelu_logit(x)) : normal_distribution(x)));
}

Value approximate_slope(Value x) {
  const Value u = gelu_logit(x);
  const Value gate = sigmoid(u);
  return gate + x * (gate * sigmoid(-u)) * (kLinear + 3 * kCubic * (x * x));
}

Value exact_slope(Value x) {
  return normal_distribution(x) + x * (kDensityAtZero * exp(-0.5 * (x * x)));
}

void gelu_gradient(GraphBuilder& graph) {
  const Value x = graph.flat("x");
  graph.expect("dx",
               (is_approximate(graph) ? approximate_slope(x) : exact_slope(x)) * graph.flat("dy"));
}

const auto kGeluAxes = in_every_type({{"", "approximate=tanh"}});

/// The tails, down to where the result is subnormal.
const OptionChoices kGeluTails{"4099/scale_30", "4099/scale_30/approximate=tanh"};

void make_gelu_grad_inputs(InputMaker& make) {
  make_main_input(make);
  make.random("dy", {make.storage(), make.shape()}, [](double z) { return z; });
}

}  // namespace

void add_gelu(Operators& operators) {
  operators.add(
      library_operator(gelu_schema(), {.storage = 2},
                       {.dimensions = element_dimensions(),
                        .reference = staged_reference({{gelu_values}}),
                        .cases = {.axes = kGeluAxes, .corners = kGeluTails, .edition = 2}}));
  operators.add(library_operator(gelu_grad_schema(), {.storage = 3},
                                 {.dimensions = element_dimensions(),
                                  .reference = staged_reference({{gelu_gradient}}),
                                  .cases = {.axes = kGeluAxes,
                                            .corners = kGeluTails,
                                            .make_inputs = make_gelu_grad_inputs,
                                            .edition = 2}}));
}

}  // namespace kernelgate::verify
