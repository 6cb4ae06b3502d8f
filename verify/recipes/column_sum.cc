#include "verify/input_maker.h"
#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

void make_inputs(InputMaker& make) {
  const Shape& shape = make.shape();
  make.data("x", make.storage(), shape.rank() == 2 ? Runs{shape[0], shape[1]} : Runs{});
}

}  // namespace

Recipe column_sum_recipe() {
  return {.op = "column_sum",
          .layout = Layout::columns,
          .axes = [](DType /*dtype*/) { return std::vector<Axis>(); },
          .corners = {"527x521/normal", "2051x67/normal", "65537x3/large_first"},
          .make_inputs = make_inputs,
          .studies = {&rounding_bias_study()},
          .timed = {.traffic = {.storage = 1}, .probe = Probe::read}};
}

}  // namespace kernelgate::verify
