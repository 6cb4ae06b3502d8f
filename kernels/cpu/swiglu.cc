#include "kernelgate/ops/swiglu.h"

#include "kernels/cpu/math-inl.h"
#include "kernels/cpu/tables-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

struct Silu {
  HWY_INLINE auto operator()(auto gate) const { return silu_of(gate); }
};

struct SiluWithSlope {
  HWY_INLINE auto operator()(auto gate) const { return silu_with_slope(gate); }
};

template <class T>
void swiglu_forward(Context& context, const Call& call) {
  const T* gate = call.input("gate").data<T>();
  const T* up = call.input("up").data<T>();
  const Output<T> y = output_to<T>(context, call.output("y"), gate);
  parallel_elements(context, call.input("gate").elements(), [=](Interval range) HWY_ATTR {
    generate(y, range, [=, silu = tabulated<T, Silu>()](auto at) HWY_ATTR {
      prefetch_ahead(at, gate, up);
      return silu(gate, at) * load(up, at);
    });
  });
}

template <class T>
void swiglu_backward(Context& context, const Call& call) {
  const T* gate = call.input("gate").data<T>();
  const T* up = call.input("up").data<T>();
  const T* dy = call.input("dy").data<T>();
  const Output<T> dgate = output_to<T>(context, call.output("dgate"), gate);
  const Output<T> dup = output_to<T>(context, call.output("dup"), up);
  parallel_elements(context, call.input("gate").elements(), [=](Interval range) HWY_ATTR {
    const auto both = [=, silu = tabulated<T, SiluWithSlope>()](auto at) HWY_ATTR {
      prefetch_ahead(at, gate, up, dy);
      return SwigluGrad::from(silu(gate, at), load(up, at), load(dy, at));
    };
    store_both(range, both, dgate, dup);
  });
}

}  // namespace

void add_swiglu(Backend& backend) {
  add_float_kernels(backend, swiglu_schema(),
                    {swiglu_forward<float>, swiglu_forward<double>, swiglu_forward<Float16>,
                     swiglu_forward<BFloat16>});
  add_float_kernels(backend, swiglu_grad_schema(),
                    {swiglu_backward<float>, swiglu_backward<double>, swiglu_backward<Float16>,
                     swiglu_backward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
