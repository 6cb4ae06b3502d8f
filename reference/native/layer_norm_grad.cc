#include "reference/native/layer_norm_grad.h"

namespace kernelgate::reference {
namespace {

template <class Real>
void layer_norm_grad(const Call& call, Expectations& expect) {
  NativeOutput dx(call, expect, "dx", {.k = norm_gradient::kDxK});
  const auto take = [&dx](const Real& value, const Allowance<Magnitude<Real>>& allowance) {
    dx.add(value, allowance);
  };
  norm_gradient::differentiate<Real>(call, call.input("x"), expect,
                                     call.has_output("dx") ? std::optional(take) : std::nullopt);
}

}  // namespace

Reference layer_norm_grad_reference() {
  return {
      .instances = {layer_norm_grad<Precise>, layer_norm_grad<Extended>, layer_norm_grad<double>}};
}

}  // namespace kernelgate::reference
