// layer_norm of tiles that are made on the way. A thread draws a tile's mask and makes its sum,
// which stays in the cache while it is normalised. A sum that is streamed is made in scratch
// memory.
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"
#include "kernels/cpu/layer_norm-inl.h"
#include "kernels/cpu/philox-inl.h"
#include "kernels/ops/dropout_factor.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
struct Terms {
  const T* x;
  const T* residual;
  /// Null if it is left out.
  const T* x_bias;
  C factor;
};

/// Where x + x_bias overflows and the sum would not, the lane is redone at half size.
template <class V, class C = hn::TFromV<V>>
HWY_INLINE V biased_sum(V x, V offset, V factor, V residual) {
  const V sum = fused(x + offset, factor, residual);
  const auto overflowed = hn::IsInf(x + offset);
  if (HWY_LIKELY(hn::AllFalse(Tag<C>(), overflowed))) return sum;
  const V half = splat(C{0.5});
  const V halved = fused(fused(x, half, offset * half), factor, residual * half);
  return hn::IfThenElse(overflowed, halved + halved, sum);
}

/// A dropped term is 0 before it meets the factor, which is finite.
template <class T, class C = Compute<T>>
void add_run(Terms<T> terms, const std::uint8_t* keep, std::int64_t count, T* held) {
  const Vector<C> factor = splat(terms.factor);
  const auto kept = [keep](const T* term, auto at) HWY_ATTR {
    return hn::IfThenZeroElse(is_dropped<C>(keep, at), load(term, at));
  };
  if (terms.x_bias == nullptr) {
    generate<T>({held}, {0, count}, [&](auto at) HWY_ATTR {
      return fused(kept(terms.x, at), factor, load(terms.residual, at));
    });
    return;
  }
  generate<T>({held}, {0, count}, [&](auto at) HWY_ATTR {
    return biased_sum(kept(terms.x, at), kept(terms.x_bias, at), factor, load(terms.residual, at));
  });
}

/// The Source of the sum. The draw asks for the next tile's x, and the LayerNormForward for its
/// residual.
template <class T>
struct DropAndAdd {
  Terms<T> terms;
  Output<T> sum;
  /// Null in inference.
  Output<std::uint8_t> mask;
  MaskDrawer drawer;
  std::int64_t width;
  const T* stored = sum.data;
  const T* read = terms.residual;

  static std::int64_t padded(std::int64_t elements) {
    return pieces_of(elements + kFieldsPerBlock + MaskDrawer::kDrawn, kCacheLine) * kCacheLine;
  }
  static std::int64_t room_for(std::int64_t elements) {
    return spaced<std::byte>(padded(elements) * (sizeof(T) + 1));
  }

  const T* make(Tile tile, std::int64_t ahead, std::byte* room) const {
    const std::int64_t first = tile.rows.begin * width + tile.columns.begin;
    const Interval all{0, tile.rows.size() * tile.columns.size()};
    T* held = sum.streamed ? reinterpret_cast<T*>(room) : sum.data + first;
    auto* drawn = reinterpret_cast<std::uint8_t*>(room) + padded(all.end) * sizeof(T);
    const std::uint8_t* keep = drawn;
    if (mask.data != nullptr) {
      keep = drawer.draw({first, first + all.end}, drawn, terms.x, ahead);
      copy(keep, mask + first, all);
    } else {
      std::fill_n(drawn, all.end, 1);
    }
    // Without x_bias, nothing depends on the column.
    const std::int64_t run = terms.x_bias != nullptr ? tile.columns.size() : all.end;
    for (std::int64_t start = 0; start < all.end; start += run) {
      add_run(Terms<T>{terms.x + first + start, terms.residual + first + start,
                       terms.x_bias != nullptr ? terms.x_bias + tile.columns.begin : nullptr,
                       terms.factor},
              keep + start, run, held + start);
    }
    copy(held, sum + first, all);
    return held;
  }
};

template <class T>
void fused_forward(Context& context, const Call& call) {
  const DropAndAdd<T> source{{call.input("x").data<T>(), call.input("residual").data<T>(),
                              call.has_input("x_bias") ? call.input("x_bias").data<T>() : nullptr,
                              static_cast<Compute<T>>(dropout_factor(call))},
                             output_to<T>(context, call.output("sum")),
                             call.flag("is_test")
                                 ? Output<std::uint8_t>()
                                 : output_to<std::uint8_t>(context, call.output("mask")),
                             MaskDrawer(dropout_stream(call), call.real("p")),
                             normalized_rows(call).width};
  LayerNormForward<T>(context, call).run(context, source);
}

}  // namespace

void add_fused_dropout_add_layer_norm(Backend& backend) {
  add_float_kernels(backend, fused_dropout_add_layer_norm_schema(),
                    {fused_forward<float>, fused_forward<double>, fused_forward<Float16>,
                     fused_forward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
