// One pass over the whole list. The check is on each result as T will store it, so it sees an
// overflow that unscaling or rounding makes.
#include <atomic>

#include "kernelgate/ops/check_finite_and_unscale.h"
#include "kernels/cpu/loops-inl.h"
#include "kernels/ops/first_overflow.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

/// Returns whether any stored result is NaN or infinite.
template <class T, class Unscale>
bool transform_and_check(const T* x, Output<T> y, Interval range, Unscale unscale) {
  using C = Compute<T>;
  // As integers, magnitudes keep their order, and NaN comes after them all.
  const hn::RebindToSigned<Tag<C>> integers;
  auto largest = hn::Zero(integers);
  // A padding lane trips the check only if the scale is 0 or NaN, and then so does every element.
  generate(y, range, [=, &largest](auto at) HWY_ATTR {
    const Vector<C> result = unscale(load(x, at));
    largest = hn::Max(largest, hn::BitCast(integers, hn::Abs(result)));
    return result;
  });
  return !hn::AllTrue(Tag<C>(), hn::BitCast(Tag<C>(), largest) < splat(first_overflow<T>()));
}

template <class T, class C = Compute<T>>
bool unscale_range(const T* x, Output<T> y, Interval range, C scale) {
  const C inverse = 1 / scale;
  if (std::isnormal(inverse)) {
    return transform_and_check(x, y, range,
                               [=](Vector<C> value) HWY_ATTR { return value * splat(inverse); });
  }
  return transform_and_check(x, y, range,
                             [=](Vector<C> value) HWY_ATTR { return value / splat(scale); });
}

template <class T>
void unscale(Context& context, const Call& call) {
  const std::span<const Tensor> xs = call.inputs("xs");
  const std::span<const Tensor> ys = call.outputs("ys");
  const auto scale = scalar_input<Compute<T>>(call, "scale");
  const bool large = are_large(context, ys);
  std::atomic<bool> found = false;
  parallel_list(context, xs, [&](std::size_t member, Interval range) {
    const Output<T> y{ys[member].data<T>(), large && ys[member].data() != xs[member].data()};
    if (unscale_range(xs[member].data<T>(), y, range, scale)) found = true;
  });
  *call.output("found_infinite").data<bool>() = found;
}

}  // namespace

void add_check_finite_and_unscale(Backend& backend) {
  add_float_kernels(backend, check_finite_and_unscale_schema(),
                    {unscale<float>, unscale<double>, unscale<Float16>, unscale<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
