#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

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

Cost rope_cost(const Sizes& sizes, DType dtype) {
  Cost cost = per_element_graph_cost(rope_schema(), {.storage = 2})(sizes, dtype);
  const auto tables = static_cast<double>(sizes.at("S") * sizes.at("D") * size_of(dtype));
  cost.traffic_bytes += tables;
  cost.input_bytes += 2 * tables;
  return cost;
}

}  // namespace

void add_rope(Operators& operators) {
  operators.add(
      {.schema = unowned(rope_schema()),
       .dimensions = head_dimensions(),
       .cost = rope_cost,
       .reference = reference::rope_reference(),
       .cases = {.switches = {"tables_in_compute"},
                 .axes = rope_axes,
                 .corners = {"2x67x5x128/normal/interleaved=true/streamed",
                             "2x67x5x64/normal/streamed", "1x2x3x1544/normal/interleaved=true"},
                 .make_inputs = make_rope_inputs,
                 .multi_call_tests = {&rounding_bias_test()},
                 .edition = 2},
       .add_selftests = add_rope_selftests});
}

}  // namespace kernelgate::verify
