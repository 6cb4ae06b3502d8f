#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

void norm_of_list(GraphBuilder& graph) {
  std::vector<Value> members{graph.flat(Tensor(graph.call().dtype(), {0}))};
  for (const Tensor& member : graph.call().inputs("xs")) {
    members.push_back(graph.flat(member));
  }
  const Value x = concat(members);
  graph.expect("norm", sqrt(sum(x * x)));
}

void norm_is_infinite(GraphBuilder& graph) {
  const Value is_finite = graph.flat("norm") < std::numeric_limits<Extended>::infinity();
  graph.expect("found_infinite", where(is_finite, 0, 1));
}

Cost global_norm_cost(const Sizes& sizes, DType dtype) {
  Cost cost = per_element_graph_cost(global_norm_schema(), {.storage = 1})(sizes, dtype);
  // One sum has all the elements, so its graph holds them and their squares, each with its error.
  cost.reference_bytes = product_of(sizes) * (dtype == DType::f64 ? 64 : 32);
  return cost;
}

}  // namespace

void add_global_norm(Operators& operators) {
  operators.add(
      {.schema = unowned(global_norm_schema()),
       .dimensions = element_dimensions(),
       .cost = global_norm_cost,
       .reference = staged_reference({{norm_of_list}, {norm_is_infinite}}, {"norm"}),
       .cases = {
           .switches = kListSwitches,
           .axes = [](DType /*dtype*/) { return std::vector<OptionChoices>{kListAxis}; },
           .rare = {"long_list"},
           .corners = {"2x131071/large_square_first", "131x263/nan_middle",
                       "9/spike_last/many_tensors/data_last", "9/nan_last/long_list/data_last",
                       "3x40/normal/few_tensors/empty_first"},
           .later_corners = corners_at_each_batch("normal"),
           .make_inputs = [](InputMaker& make) { make.data_list("xs"); },
           .edition = 2},
       .benchmark = {.probe = Probe::read},
       .add_selftests = add_global_norm_selftests});
}

}  // namespace kernelgate::verify
