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

void add_whole_sum_to_cost(Cost& cost, const Sizes& sizes, DType dtype) {
  // One sum has all the elements, so its graph holds them and their squares, each with its error.
  cost.reference_bytes = product_of(sizes) * (dtype == DType::f64 ? 64 : 32);
}

}  // namespace

void add_global_norm(Operators& operators) {
  operators.add(library_operator(
      global_norm_schema(), {.storage = 1, .amend = add_whole_sum_to_cost},
      {.dimensions = element_dimensions(),
       .reference = staged_reference({{norm_of_list}, {norm_is_infinite}}, {"norm"}),
       .cases = {.switches = kListSwitches,
                 .axes = in_every_type({kListAxis}),
                 .rare = {"long_list"},
                 .corners = {"2x131071/large_square_first", "131x263/nan_middle",
                             "9/spike_last/many_tensors/data_last",
                             "9/nan_last/long_list/data_last",
                             "3x40/normal/few_tensors/empty_first"},
                 .later_corners = corners_at_each_batch("normal"),
                 .make_inputs = [](InputMaker& make) { make.data_list("xs"); },
                 .multi_call_tests = {},
                 .edition = 2},
       .benchmark = {.probe = Probe::read}}));
}

}  // namespace kernelgate::verify
