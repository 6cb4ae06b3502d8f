#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

std::vector<OptionChoices> gelu_axes(DType /*dtype*/) {
  return {{"", "approximate=tanh"}};
}

/// The tails, down to where the result is subnormal.
const OptionChoices kGeluTails{"4099/scale_30", "4099/scale_30/approximate=tanh"};

void make_gelu_inputs(InputMaker& make) {
  make.data("x", make.storage());
}

void make_gelu_grad_inputs(InputMaker& make) {
  make_gelu_inputs(make);
  make.random("dy", {make.storage(), make.shape()}, [](double z) { return z; });
}

}  // namespace

void add_gelu(Operators& operators) {
  operators.add({.schema = unowned(gelu_schema()),
                 .dimensions = element_dimensions(),
                 .cost = per_element_graph_cost(gelu_schema(), {.storage = 2}),
                 .reference = reference::gelu_reference(),
                 .cases = {.axes = gelu_axes,
                           .corners = kGeluTails,
                           .make_inputs = make_gelu_inputs,
                           .multi_call_tests = {&rounding_bias_test()},
                           .edition = 2},
                 .add_selftests = add_gelu_selftests});
  operators.add({.schema = unowned(gelu_grad_schema()),
                 .dimensions = element_dimensions(),
                 .cost = per_element_graph_cost(gelu_grad_schema(), {.storage = 3}),
                 .reference = reference::gelu_grad_reference(),
                 .cases = {.axes = gelu_axes,
                           .corners = kGeluTails,
                           .make_inputs = make_gelu_grad_inputs,
                           .multi_call_tests = {&rounding_bias_test()},
                           .edition = 2},
                 .add_selftests = add_gelu_grad_selftests});
}

}  // namespace kernelgate::verify
