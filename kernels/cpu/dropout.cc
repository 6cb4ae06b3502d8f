// The forward pass draws the mask for a short tile into the L1 cache, then applies it just as the
// gradient does.
#include "kernels/cpu/loops-inl.h"
#include "kernels/cpu/philox-inl.h"
#include "kernels/ops/dropout_factor.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

/// y = kept ? x·factor : 0. Selecting, where multiplying by the mask would not, clears a NaN.
template <class T, class C = Compute<T>>
void apply_mask(const T* x, const std::uint8_t* keep, Output<T> y, Interval range, C factor) {
  generate(y, range, [&](auto at) HWY_ATTR {
    return hn::IfThenZeroElse(is_dropped<C>(keep, at), load(x, at) * splat(factor));
  });
}

template <class T, class C = Compute<T>>
struct Training {
  const T* x;
  Output<T> y;
  Output<std::uint8_t> mask;
  MaskDrawer drawer;
  C factor;
};

template <class T>
void drop_range(const Training<T>& in, Interval range) {
  constexpr std::int64_t kTile = 512;
  alignas(kCacheLine) std::uint8_t drawn[kTile + kFieldsPerBlock + MaskDrawer::kDrawn];
  // A short first tile starts the others on a cache line of y.
  std::int64_t size = elements_to_line(in.y.data + range.begin);
  for (std::int64_t first = range.begin; first < range.end; first += size, size = kTile) {
    const Interval tile{0, std::min(size, range.end - first)};
    const std::uint8_t* keep = in.drawer.draw({first, first + tile.end}, drawn, in.x, 2 * kTile);
    apply_mask(in.x + first, keep, in.y + first, tile, in.factor);
    // Streaming a line in two pieces is slower than not streaming it.
    const bool whole_lines = elements_to_line(in.mask.data + first) == 0;
    copy(keep, {in.mask.data + first, in.mask.streamed && whole_lines}, tile);
  }
}

template <class T>
void infer(const Context& context, const Tensor& x, const Tensor& y, Compute<T> factor) {
  if (factor == 1) {
    copy<T>(context, x, y);
    return;
  }
  parallel_elements(context, x.elements(), [&](Interval range) HWY_ATTR {
    transform(x.data<T>(), output_to<T>(context, y, x.data()), range,
              [=](Vector<Compute<T>> value) HWY_ATTR { return value * splat(factor); });
  });
}

template <class T>
void dropout_forward(Context& context, const Call& call) {
  const Tensor& x = call.input("x");
  const auto factor = static_cast<Compute<T>>(dropout_factor(call));
  if (call.flag("is_test")) {
    infer<T>(context, x, call.output("y"), factor);
    return;
  }
  const Training<T> training{x.data<T>(), output_to<T>(context, call.output("y"), x.data()),
                             output_to<std::uint8_t>(context, call.output("mask")),
                             MaskDrawer(dropout_stream(call), call.real("p")), factor};
  parallel_elements(context, x.elements(), [&](Interval range) { drop_range(training, range); });
}

template <class T>
void dropout_backward(Context& context, const Call& call) {
  const Tensor& dy = call.input("dy");
  const auto factor = static_cast<Compute<T>>(dropout_factor(call));
  if (call.flag("is_test")) {
    infer<T>(context, dy, call.output("dx"), factor);
    return;
  }
  const Output<T> dx = output_to<T>(context, call.output("dx"), dy.data());
  const auto* mask = call.input("mask").data<std::uint8_t>();
  const bool drops_all = call.real("p") == 1;
  parallel_elements(context, dy.elements(), [&](Interval range) {
    if (drops_all) {
      fill_with_zeros(dx, range);
    } else {
      apply_mask(dy.data<T>(), mask, dx, range, factor);
    }
  });
}

}  // namespace

void add_dropout(Backend& backend) {
  add_float_kernels(backend, dropout_schema(),
                    {dropout_forward<float>, dropout_forward<double>, dropout_forward<Float16>,
                     dropout_forward<BFloat16>});
  add_float_kernels(backend, dropout_grad_schema(),
                    {dropout_backward<float>, dropout_backward<double>, dropout_backward<Float16>,
                     dropout_backward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
