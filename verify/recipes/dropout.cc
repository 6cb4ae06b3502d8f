#include "verify/recipes/dropout.h"

#include "verify/studies/study.h"

namespace kernelgate::verify {
namespace {

std::vector<Axis> gradient_axes(DType /*dtype*/) {
  return {{"p=0.1f", "", "p=0", "p=1", "p=0.999f"},
          {"", "mode=downgrade_in_infer"},
          {"", "is_test=true"}};
}

std::vector<Axis> forward_axes(DType dtype) {
  std::vector<Axis> axes = gradient_axes(dtype);
  axes.push_back({"seed=7", "seed=18446744073709551557/offset=12345678901234567"});
  return axes;
}

void make_gradient_inputs(InputMaker& make) {
  make.data("dy", make.storage());
  make_mask(make);
}

constexpr Timed kTimed{.traffic = {.storage = 2, .bytes = 1}};

}  // namespace

void make_mask(InputMaker& make) {
  const Call call = make.problem().call();
  if (call.flag("is_test")) return;
  make.custom("mask", DType::u8, [&](std::uint64_t key) {
    return generate_mask(make.shape(), 1 - call.real("p"), key);
  });
}

Recipe dropout_recipe() {
  return {.op = "dropout",
          .axes = forward_axes,
          .make_inputs = [](InputMaker& make) { make.data("x", make.storage()); },
          .studies = {&rounding_bias_study(), &mask_statistics_study()},
          .factors = {"p"},
          .huge = "",
          .timed = kTimed};
}

Recipe dropout_grad_recipe() {
  return {.op = "dropout_grad",
          .axes = gradient_axes,
          .make_inputs = make_gradient_inputs,
          .studies = {&rounding_bias_study()},
          .factors = {"p"},
          .timed = kTimed};
}

}  // namespace kernelgate::verify
