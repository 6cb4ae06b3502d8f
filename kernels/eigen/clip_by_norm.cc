#include "kernelgate/ops/clip_by_norm.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void clip(Context& context, const Call& call) {
  using C = Compute<T>;
  const Tensor& x = call.input("x");
  const Tensor& y = call.output("y");
  const auto max_norm = static_cast<C>(call.real("max_norm"));
  const C norm = std::sqrt(sum_blocks<C>(
      context, x.elements(), [&](Interval range) { return load<T>(x, range).square().sum(); }));
  const C factor = norm <= max_norm ? 1 : max_norm / norm;
  for_each_block(context, x.elements(),
                 [&](Interval range) { store<T>(y, range, load<T>(x, range) * factor); });
}

}  // namespace

void add_clip_by_norm(Backend& backend) {
  add_float_kernels(backend, clip_by_norm_schema(),
                    {clip<float>, clip<double>, clip<Float16>, clip<BFloat16>});
}

}  // namespace kernelgate::eigen
