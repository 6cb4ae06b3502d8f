#include "verify/operators/layer_norm.h"
#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

std::vector<OptionChoices> quantize_axes(DType /*dtype*/) {
  return {{"", "format=e5m2"}, {"", "block=128", "block=12"}};
}

void make_quantize_inputs(InputMaker& make) {
  make.data("x", make.storage(), Runs{rows_of(make).width});
}

}  // namespace

void add_quantize_fp8(Operators& operators) {
  operators.add(
      {.schema = unowned(quantize_fp8_schema()),
       .dimensions = row_dimensions("", {}),
       .cost = per_element_graph_cost(quantize_fp8_schema(), {.storage = 1, .bytes = 1}),
       .reference = reference::quantize_fp8_reference(),
       .cases = {.axes = quantize_axes,
                 .corners = {"41/normal", "3x40/normal/block=1", "3x40/normal/block=1000",
                             "2x50257/spike_last/block=20000", "5x293/any_exponent/format=e5m2"},
                 .make_inputs = make_quantize_inputs,
                 .edition = 2},
       .add_selftests = add_quantize_fp8_selftests});
}

}  // namespace kernelgate::verify
