// Two passes: the norm, then one multiply per element. The norm is held in the wide type, where it
// cannot overflow, and a factor too small for C is applied there too.
#include "kernelgate/ops/clip_by_norm.h"
#include "kernels/cpu/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
void multiply(const T* x, Output<T> y, Interval range, Wide<C> factor) {
  if (fits<C>(factor) || std::isnan(factor)) {
    const auto rounded = static_cast<C>(factor);
    transform(x, y, range, [=](Vector<C> value) HWY_ATTR { return value * splat(rounded); });
    return;
  }
  for (std::int64_t index = range.begin; index < range.end; ++index) {
    y.data[index] = narrow<T>(widen(x[index]) * factor);
  }
}

template <class T>
void clip(Context& context, const Call& call) {
  using C = Compute<T>;
  const Tensor& x = call.input("x");
  const Wide<C> max_norm = call.real("max_norm");
  const auto squares = sum_chunks<C>(
      context, x.elements(), [&](Interval range) { return sum_squares(x.data<T>(), range); });
  const Wide<C> norm = std::sqrt(squares.first);
  if (norm <= max_norm) {
    copy<T>(context, x, call.output("y"));
    return;
  }
  const Output<T> y = output_to<T>(context, call.output("y"), x.data());
  parallel_elements(context, x.elements(),
                    [&](Interval range) { multiply(x.data<T>(), y, range, max_norm / norm); });
}

}  // namespace

void add_clip_by_norm(Backend& backend) {
  add_float_kernels(backend, clip_by_norm_schema(),
                    {clip<float>, clip<double>, clip<Float16>, clip<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
