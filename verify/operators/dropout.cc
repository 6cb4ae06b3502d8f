#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

const auto kDropoutGradAxes = in_every_type({{"p=0.1f", "", "p=0", "p=1", "p=0.999f"},
                                             {"", "mode=downgrade_in_infer"},
                                             {"", "is_test=true"}});

std::vector<OptionChoices> dropout_axes(DType dtype) {
  std::vector<OptionChoices> axes = kDropoutGradAxes(dtype);
  axes.push_back({"seed=7", "seed=18446744073709551557/offset=12345678901234567"});
  return axes;
}

void make_dropout_grad_inputs(InputMaker& make) {
  make.data("dy", make.storage());
  make_mask(make);
}

constexpr Traffic kDropoutTraffic{.storage = 2, .bytes = 1};

}  // namespace

void make_mask(InputMaker& make) {
  const Call call = make.inputs().call();
  if (call.flag("is_test")) return;
  make.custom("mask", DType::u8, [&](std::uint64_t key) {
    return generate_mask(make.shape(), 1 - call.real("p"), key);
  });
}

void add_dropout(Operators& operators) {
  operators.add(library_operator(
      dropout_schema(), kDropoutTraffic,
      {.dimensions = element_dimensions(),
       .reference = reference::dropout_reference(),
       .cases = {.axes = dropout_axes,
                 // A p that is held in 16 bits, or compared with few random bits, is 0 or 1 here.
                 .later_corners = {"512x768/normal/p=0.9998f", "512x768/normal/p=0.0002f",
                                   "131x263/normal/p=0.5/seed=0"},
                 .multi_call_tests = {&rounding_bias_test(), &mask_statistics_test()},
                 .factors = {"p"},
                 .huge = ""}}));
  operators.add(library_operator(
      dropout_grad_schema(), kDropoutTraffic,
      {.dimensions = element_dimensions(),
       .reference = reference::dropout_grad_reference(),
       .cases = {.axes = kDropoutGradAxes,
                 .later_corners = {"131x263/normal/p=0.9998f", "3x40/normal/p=0.0002f"},
                 .make_inputs = make_dropout_grad_inputs,
                 .factors = {"p"}}}));
}

}  // namespace kernelgate::verify
