#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

Value weighted(GraphBuilder& graph, Value value) {
  if (!graph.call().has_input("weight")) return value;
  return graph.stored(value) * (graph.attribute("weight_offset") + graph.flat("weight"));
}

void residual_sum(GraphBuilder& graph) {
  if (graph.call().has_input("residual"))
    graph.expect("sum", graph.flat("x") + graph.flat("residual"));
}

void rms_normalized(GraphBuilder& graph) {
  const Value v = graph.by_rows(graph.call().has_input("residual") ? "sum" : "x");
  const Value r = rsqrt(mean(v * v) + graph.attribute("epsilon"));
  graph.expect("inverse_rms", r);
  if (graph.call().has_output("y")) graph.expect("y", weighted(graph, v * r));
}

void rms_input_gradient(GraphBuilder& graph) {
  const Value r = graph.per_row("inverse_rms");
  const Value h = graph.by_rows("x") * r;
  const Value q = graph.stored(weighted(graph, graph.by_rows("dy")));
  graph.expect("dx", (q - h * mean(q * h)) * r);
}

void rms_weight_gradient(GraphBuilder& graph) {
  const Value h = graph.stored(graph.by_columns("x") * graph.flat("inverse_rms"));
  graph.expect("dweight", sum(graph.by_columns("dy") * h));
}

void make_rms_weight(InputMaker& make) {
  make_affine(make, "weight", [](double z) { return 1 + z / 2; });
}

std::vector<OptionChoices> rms_axes(DType dtype) {
  return {with_compute_type({"", "no_weight", "weight_offset=1", "huge_affine"}, dtype),
          {"", "epsilon=0", "epsilon=0.5"},
          {"", "with_residual"}};
}

void make_rms_inputs(InputMaker& make) {
  make_main_input(make);
  make_rms_weight(make);
  if (make.has("with_residual") || make.has("residual")) {
    make.random("residual", {make.storage(), make.shape()}, [](double z) { return z; });
  }
}

std::vector<OptionChoices> rms_grad_axes(DType dtype) {
  return {with_compute_type({"", "no_weight", "weight_offset=1"}, dtype),
          {"", "data_along_dy", "data_down_dy"},
          {"", "no_dweight"}};
}

void make_rms_grad_inputs(InputMaker& make) {
  make_normalized_and_dy(make);
  make_rms_weight(make);
  if (make.has("other_statistics")) {
    make.random("inverse_rms", {make.compute(), row_shape(make)},
                [](double z) { return 1 + z * z; });
    return;
  }
  make.custom("inverse_rms", make.compute(), [&](std::uint64_t /*key*/) {
    const CaseInputs forward{.tensors = {{"x", make.inputs().tensors.at("x")}}, .left_out = {"y"}};
    return forward_outputs("rms_norm", forward).at("inverse_rms").front();
  });
}

}  // namespace

void add_rms_norm(Operators& operators) {
  operators.add(library_operator(
      rms_norm_schema(), {.storage = 2},
      {.dimensions = row_dimensions("", {"weight"}),
       .reference = staged_reference({{residual_sum}, {rms_normalized}}, {"sum"}),
       .cases = {.switches = {"affine_in_compute", "huge_affine", "with_residual"},
                 .axes = rms_axes,
                 .corners = {"41/normal", "3x40/normal/no_weight/weight_offset=1",
                             "2x131071/large_square_first", "3x16392/normal/with_residual",
                             "4x1031x64/normal/with_residual"},
                 .make_inputs = make_rms_inputs,
                 .edition = 2}}));
  operators.add(library_operator(
      rms_norm_grad_schema(), {.storage = 3},
      {.dimensions = row_dimensions("", {"weight"}),
       .reference =
           staged_reference({{rms_input_gradient}, {rms_weight_gradient}}, {}, Edges::advisory),
       .cases = {
           .switches = {"affine_in_compute", "other_statistics", "data_along_dy", "data_down_dy"},
           .axes = rms_grad_axes,
           .corners = {"41/normal", "3x40/normal/other_statistics",
                       "65537x3/large_first/data_down_dy"},
           .make_inputs = make_rms_grad_inputs,
           .edition = 2}}));
}

}  // namespace kernelgate::verify
