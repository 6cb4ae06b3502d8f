#include "reference/ops/layer_norm_grad.h"

#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

template <class Real>
void layer_norm_grad(const Call& call, Expectations& expect) {
  const auto take = [&dx = expect.output("dx")](const Real& value,
                                                const Allowance<Size<Real>>& allowance) {
    dx.add(value, allowance);
  };
  norm_gradient::differentiate<Real>(call, call.input("x"), expect,
                                     call.has_output("dx") ? std::optional(take) : std::nullopt);
}

}  // namespace

Reference layer_norm_grad_reference() {
  return {
      .limits = {{.name = "dx", .k = 16}, {.name = "dscale", .k = 13}, {.name = "dbias", .k = 9}},
      .instances = {layer_norm_grad<Precise>, layer_norm_grad<Extended>, layer_norm_grad<double>}};
}

}  // namespace kernelgate::reference
