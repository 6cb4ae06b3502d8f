#include "kernelgate/ops/check_finite_and_unscale.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void unscale(Context& context, const Call& call) {
  using C = Compute<T>;
  const C scale = scalar_input<C>(call, "scale");
  const std::span<const Tensor> xs = call.inputs("xs");
  const std::span<const Tensor> ys = call.outputs("ys");
  // Zero times a NaN or an infinity is NaN, and times anything else is zero.
  C witness = 0;
  for (std::size_t member = 0; member < xs.size(); ++member) {
    witness += sum_blocks<C>(context, xs[member].elements(), [&](Interval range) {
      store<T>(ys[member], range, load<T>(xs[member], range) / scale);
      return (load<T>(ys[member], range) * C{0}).sum();
    });
  }
  *call.output("found_infinite").data<bool>() = std::isnan(witness);
}

}  // namespace

void add_check_finite_and_unscale(Backend& backend) {
  add_float_kernels(backend, check_finite_and_unscale_schema(),
                    {unscale<float>, unscale<double>, unscale<Float16>, unscale<BFloat16>});
}

}  // namespace kernelgate::eigen
