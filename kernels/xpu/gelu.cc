#include "kernelgate/ops/gelu.h"

#include "kernels/xpu/map.h"
#include "kernels/xpu/math.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
void gelu_forward(Driver& driver, const Call& call) {
  (call.flag("approximate") ? map<T, 1, 1, Gelu<true>> : map<T, 1, 1, Gelu<false>>)(driver, call);
}

template <class T>
void gelu_backward(Driver& driver, const Call& call) {
  (call.flag("approximate") ? map<T, 2, 1, GeluGrad<true>> : map<T, 2, 1, GeluGrad<false>>)(driver,
                                                                                            call);
}

}  // namespace

void add_gelu(Operators& operators) {
  operators.add_floats(gelu_schema(),
                       {gelu_forward<float>, gelu_forward<Float16>, gelu_forward<BFloat16>});
  operators.add_floats(gelu_grad_schema(),
                       {gelu_backward<float>, gelu_backward<Float16>, gelu_backward<BFloat16>});
}

}  // namespace kernelgate::xpu
