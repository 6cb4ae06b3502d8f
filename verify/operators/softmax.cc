#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

void probabilities(GraphBuilder& graph) {
  const Value x = graph.by_rows("x");
  const Value shifted = x - pivot(max(x));
  const Value terms = exp(shifted);
  graph.expect("y", graph.call().flag("log") ? shifted - log(sum(terms)) : terms / sum(terms));
}

void softmax_gradient(GraphBuilder& graph) {
  const Value y = graph.by_rows("y");
  const Value dy = graph.by_rows("dy");
  graph.expect("dx", graph.call().flag("log") ? dy - exp(y) * sum(dy) : (dy - sum(y * dy)) * y);
}

/// y is the softmax of normal logits, or with `data_in_logits` of the case's data.
void make_softmax_grad_inputs(InputMaker& make) {
  const TensorType full{make.storage(), make.shape()};
  const Runs runs{rows_of(make).width};
  const bool in_logits = make.has("data_in_logits");
  make.custom("y", make.storage(), [&](std::uint64_t key) {
    const Pattern& data = in_logits ? make.pattern() : patterns_for(make.storage()).front();
    const CaseInputs forward{.tensors = {{"x", {generate(full, data, runs, key)}}},
                             .attributes = {{"log", make.inputs().call().flag("log")}}};
    return forward_outputs("softmax", forward).at("y").front();
  });
  if (in_logits) {
    make.random("dy", full, [](double z) { return 0.5 + z; });
  } else {
    make.data("dy", make.storage(), runs);
  }
}

}  // namespace

void add_softmax(Operators& operators) {
  operators.add(library_operator(
      softmax_schema(), {.storage = 2},
      {.dimensions = row_dimensions("", {}),
       .reference = staged_reference({{probabilities}}),
       .cases = {.axes = in_every_type({{"", "log=true"}}),
                 .corners = {"41/normal", "2x50257/leading_inf", "2x50257/ramp",
                             "2x50257/far_below/log=true", "3x1/inf_last",
                             "5x293/leading_inf/log=true", "5x293/scale_30/log=true"},
                 .edition = 2}}));
  operators.add(library_operator(
      softmax_grad_schema(), {.storage = 3},
      {.dimensions = row_dimensions("", {}),
       .reference = staged_reference({{softmax_gradient}}, {}, Edges::advisory),
       .cases = {
           .switches = {"data_in_logits"},
           .axes = in_every_type({{"", "log=true"}, {"", "data_in_logits"}}),
           .corners = {"41/normal", "5x293/leading_inf/data_in_logits",
                       "5x293/leading_inf/data_in_logits/log=true", "2x50257/offset/log=true"},
           .make_inputs = make_softmax_grad_inputs,
           .edition = 2}}));
}

}  // namespace kernelgate::verify
