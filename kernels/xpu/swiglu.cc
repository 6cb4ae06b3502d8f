#include "kernelgate/ops/swiglu.h"

#include "kernels/xpu/map.h"
#include "kernels/xpu/math.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
constexpr Launcher kSwiglu = map<T, 2, 1, Swiglu>;

template <class T>
constexpr Launcher kSwigluGrad = map<T, 3, 2, SwigluGrad>;

}  // namespace

void add_swiglu(Operators& operators) {
  operators.add_floats(swiglu_schema(), {kSwiglu<float>, kSwiglu<Float16>, kSwiglu<BFloat16>});
  operators.add_floats(swiglu_grad_schema(),
                       {kSwigluGrad<float>, kSwigluGrad<Float16>, kSwigluGrad<BFloat16>});
}

}  // namespace kernelgate::xpu
