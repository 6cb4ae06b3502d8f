#include "kernelgate/ops/gelu.h"

#include "kernels/cpu/math-inl.h"
#include "kernels/cpu/tables-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <bool kApproximate>
struct GeluOf {
  HWY_INLINE auto operator()(auto x) const { return gelu_of<kApproximate>(x); }
};

template <bool kApproximate>
struct GeluSlope {
  HWY_INLINE auto operator()(auto x) const { return gelu_slope<kApproximate>(x); }
};

template <bool kApproximate, class T>
void write_gelu(const T* x, Output<T> y, Interval range) {
  generate(y, range, [=, gelu = tabulated<T, GeluOf<kApproximate>>()](auto at) HWY_ATTR {
    prefetch_ahead(at, x);
    return gelu(x, at);
  });
}

template <class T>
void gelu_forward(Context& context, const Call& call) {
  const Tensor& x = call.input("x");
  const Output<T> y = output_to<T>(context, call.output("y"), x.data());
  const auto write = call.flag("approximate") ? write_gelu<true, T> : write_gelu<false, T>;
  parallel_elements(context, x.elements(), [&](Interval range) { write(x.data<T>(), y, range); });
}

template <bool kApproximate, class T>
void write_gelu_gradient(const T* x, const T* dy, Output<T> dx, Interval range) {
  generate(dx, range, [=, slope = tabulated<T, GeluSlope<kApproximate>>()](auto at) HWY_ATTR {
    prefetch_ahead(at, x, dy);
    return slope(x, at) * load(dy, at);
  });
}

template <class T>
void gelu_backward(Context& context, const Call& call) {
  const Tensor& x = call.input("x");
  const T* dy = call.input("dy").data<T>();
  const Output<T> dx = output_to<T>(context, call.output("dx"), dy);
  const auto write =
      call.flag("approximate") ? write_gelu_gradient<true, T> : write_gelu_gradient<false, T>;
  parallel_elements(context, x.elements(),
                    [&](Interval range) { write(x.data<T>(), dy, dx, range); });
}

}  // namespace

void add_gelu(Backend& backend) {
  add_float_kernels(
      backend, gelu_schema(),
      {gelu_forward<float>, gelu_forward<double>, gelu_forward<Float16>, gelu_forward<BFloat16>});
  add_float_kernels(backend, gelu_grad_schema(),
                    {gelu_backward<float>, gelu_backward<double>, gelu_backward<Float16>,
                     gelu_backward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
