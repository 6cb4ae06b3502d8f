#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

void gated_values(GraphBuilder& graph) {
  const Value gate = graph.flat("gate");
  graph.expect("y", graph.stored(gate * sigmoid(gate)) * graph.flat("up"));
}

void gated_gradients(GraphBuilder& graph) {
  const Value gate = graph.flat("gate");
  const Value dy = graph.flat("dy");
  const Value open = sigmoid(gate);
  const Value silu = gate * open;
  graph.expect("dgate", graph.stored(dy * graph.flat("up")) * (open + silu * sigmoid(-gate)));
  graph.expect("dup", dy * graph.stored(silu));
}

void make_swiglu_inputs(InputMaker& make) {
  const std::string_view chosen = make.has("data_in_up") ? "up" : "gate";
  for (const InputSpec& input : make.inputs().schema().inputs) {
    if (input.name == chosen) {
      make.data(input.name, make.storage());
    } else {
      make.random(input.name, {make.storage(), make.shape()}, [](double z) { return z; });
    }
  }
}

CaseSpec swiglu_cases() {
  return {.switches = {"data_in_up"},
          .axes = in_every_type({{"", "data_in_up"}}),
          .corners = {"4099/scale_30"},
          .make_inputs = make_swiglu_inputs,
          .edition = 2};
}

}  // namespace

void add_swiglu(Operators& operators) {
  operators.add(library_operator(swiglu_schema(), {.storage = 3},
                                 {.dimensions = element_dimensions(),
                                  .reference = staged_reference({{gated_values}}),
                                  .cases = swiglu_cases()}));
  operators.add(
      library_operator(swiglu_grad_schema(), {.storage = 5},
                       {.dimensions = element_dimensions(),
                        .reference = staged_reference({{gated_gradients}}, {}, Edges::advisory),
                        .cases = swiglu_cases()}));
}

}  // namespace kernelgate::verify
