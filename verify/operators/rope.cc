#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

void turned_pairs(GraphBuilder& graph) {
  const Call& call = graph.call();
  const Shape& shape = call.input("x").shape();
  const std::int64_t pairs = shape[3] / 2;
  // All of a position's heads share a row of each table.
  const Value cos = reshape(graph.shaped("cos"), {shape[1], 1, pairs});
  const Value given_sin = reshape(graph.shaped("sin"), {shape[1], 1, pairs});
  const Value sin = call.flag("inverse") ? -given_sin : given_sin;
  // With tables of T, PyTorch rounds each product to T.
  const auto times = [&](Value x, Value table) {
    return call.input("cos").dtype() == call.dtype() ? graph.stored(x * table) : x * table;
  };

  const bool interleaved = call.flag("interleaved");
  const Value x = graph.shaped("x");
  const Value a = x.slice(0, pairs, interleaved ? 2 : 1);
  const Value b = interleaved ? x.slice(1, pairs, 2) : x.slice(pairs, pairs);
  reference::Extents part{shape[0], shape[1], shape[2], pairs};
  if (interleaved) part.push_back(1);
  graph.expect("y", concat({reshape(times(a, cos) - times(b, sin), part),
                            reshape(times(b, cos) + times(a, sin), part)}));
}

std::vector<OptionChoices> rope_axes(DType dtype) {
  std::vector<OptionChoices> axes{{"", "interleaved=true"}, {"", "inverse=true"}};
  if (dtype != compute_type(dtype)) axes.push_back({"", "tables_in_compute"});
  return axes;
}

/// Each table has values of its own, since the contract does not tie sin to cos.
void make_rope_inputs(InputMaker& make) {
  const Shape& shape = make.shape();
  make.data("x", make.storage(), Runs{std::max<std::int64_t>(shape[3], 1)});
  const TensorType table{make.has("tables_in_compute") ? make.compute() : make.storage(),
                         {shape[1], shape[3] / 2}};
  make.random("cos", table, [](double z) { return (1 - z * z) / (1 + z * z); });
  make.random("sin", table, [](double z) { return 2 * z / (1 + z * z); });
}

void add_tables_to_cost(Cost& cost, const Sizes& sizes, DType dtype) {
  const auto tables = static_cast<double>(sizes.at("S") * sizes.at("D") * size_of(dtype));
  cost.traffic_bytes += tables;
  cost.input_bytes += 2 * tables;
}

}  // namespace

void add_rope(Operators& operators) {
  operators.add(library_operator(
      rope_schema(), {.storage = 2, .amend = add_tables_to_cost},
      {.dimensions = head_dimensions(),
       .reference = staged_reference({{turned_pairs}}, {}, Edges::advisory),
       .cases = {.switches = {"tables_in_compute"},
                 .axes = rope_axes,
                 .corners = {"2x67x5x128/normal/interleaved=true/streamed",
                             "2x67x5x64/normal/streamed", "1x2x3x1544/normal/interleaved=true"},
                 .make_inputs = make_rope_inputs,
                 .edition = 2}}));
}

}  // namespace kernelgate::verify
