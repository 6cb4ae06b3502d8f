#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

void make_column_sum_inputs(InputMaker& make) {
  make.data("x", make.storage(), Runs{make.sizes().at("rows"), make.sizes().at("columns")});
}

Operator column_sum_operator() {
  const Schema& schema = column_sum_schema();
  return {.schema = unowned(schema),
          .dimensions = column_dimensions(),
          .cost = per_element_cost(schema, {.storage = 1}),
          .reference = reference::column_sum_reference(),
          .cases = {.corners = {"527x521/normal", "2051x67/normal", "65537x3/large_first"},
                    .make_inputs = make_column_sum_inputs,
                    .multi_call_tests = {&rounding_bias_test()}},
          .benchmark = {.probe = Probe::read},
          .add_selftests = add_column_sum_selftests};
}

}  // namespace

void add_column_sum(Operators& operators) {
  operators.add(column_sum_operator());
}

}  // namespace kernelgate::verify
