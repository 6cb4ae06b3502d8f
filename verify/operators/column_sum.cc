#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

void make_column_sum_inputs(InputMaker& make) {
  make.data("x", make.storage(), Runs{make.sizes().at("rows"), make.sizes().at("columns")});
}

}  // namespace

void add_column_sum(Operators& operators) {
  operators.add(library_operator(
      column_sum_schema(), {.storage = 1},
      {.dimensions = column_dimensions(),
       .reference = reference::column_sum_reference(),
       .cases = {.corners = {"527x521/normal", "2051x67/normal", "65537x3/large_first"},
                 .make_inputs = make_column_sum_inputs},
       .benchmark = {.probe = Probe::read}}));
}

}  // namespace kernelgate::verify
