// A chunk's squares are summed in pairs of C. If they leave its range, they are summed again scaled
// by a power of two, and only then, or for a long row, is a wider type used.
#include "kernelgate/ops/rms_norm.h"
#include "kernels/cuda/reduce_rows.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

/// sum·2^exponent.
template <class C>
struct ScaledSquares {
  Compensated<C> sum;
  std::int64_t exponent = 0;

  __device__ WideFloat<C> wide() const { return WideFloat<C>(sum, static_cast<int>(exponent)); }

  friend __device__ ScaledSquares operator+(const ScaledSquares& a, const ScaledSquares& b) {
    const WideFloat<C> total = a.wide() + b.wide();
    return {total.fraction(), total.exponent()};
  }
};

template <class T, class C = Compute<T>>
struct RmsNorm {
  using Element = T;
  using Sums = ScaledSquares<C>;
  static constexpr int kPacks = 4;
  static constexpr bool kWrites = true;

  Pointer<const T> x;
  /// Both are null without a residual.
  Pointer<const T> residual;
  Pointer<T> sum;
  PerColumn<T> weight;
  Pointer<T> y;
  Pointer<C> inverse_rms;
  C weight_offset;
  C epsilon;
  /// 1 over the width.
  C share;

  template <class At>
  __device__ Pack<T, At::kSize> read(const Chunk& chunk, At at, bool is_second_read) const {
    const Pointer<const T> source = residual && is_second_read ? Pointer<const T>(sum) : x;
    const auto own = load(source + chunk.first, at);
    if (!residual || is_second_read) return own;
    const auto rest = load(residual + chunk.first, at);
    return by_lane<At::kSize>(
        [&](int lane) { return narrow<T>(widen(own[lane]) + widen(rest[lane])); });
  }

  template <class Slice>
  __device__ Sums summarize(const Team& team, const Chunk& chunk, Slice& slice) const {
    if (residual) {
      slice.for_each([&](auto at, const auto& v, int /*pack*/) {
        store(sum + chunk.first, at, [&](int lane) { return v[lane]; });
      });
    }
    const Compensated<C> plain = sum_over<C>(
        team, slice, [](auto /*at*/, const auto& v) { return dot(widened(v), widened(v)); });
    const bool is_large = plain.high > kLargestTerm<C> / 2;
    if (!is_large && !(plain.high < chunk.count * kSmallestMeanSquare<C>)) return {plain};
    // Enough to make the smallest subnormal's square normal, and to keep the largest finite.
    const int exponent = (is_large ? 1 : -1) * (std::is_same_v<C, float> ? 90 : 600);
    const C factor = std::ldexp(C{1}, -exponent);
    return {sum_over<C>(team, slice,
                        [=](auto /*at*/, const auto& v) {
                          const auto scaled =
                              by_lane<kLanes<T>>([&](int lane) { return widen(v[lane]) * factor; });
                          return dot(scaled, scaled);
                        }),
            2 * exponent};
  }

  __device__ Pair<C> conclude(std::int64_t row, const Sums& squares, bool is_leader) const {
    const C factor = squares.exponent == 0 && epsilon <= kLargestTerm<C> / 2
                         ? 1 / std::sqrt(std::fma(rounded(squares.sum), share, epsilon))
                         : static_cast<C>(1 / square_root(squares.wide() * share + epsilon));
    if (is_leader) inverse_rms.write(row, factor);
    return {factor, 0};
  }

  template <class Slice>
  __device__ void write(const Chunk& chunk, Slice& slice, Pair<C> values) const {
    slice.for_each([&](auto at, const auto& v, int /*pack*/) {
      const auto gain = weight[moved(at, chunk.column)];
      store(y + chunk.first, at,
            [&](int lane) { return widen(v[lane]) * values.first * (weight_offset + gain[lane]); });
    });
  }
};

template <class T, class C = Compute<T>>
void rms_forward(Stream& stream, const Call& call) {
  const Rows rows = last_axis_rows(call);
  const bool has_residual = call.has_input("residual");
  const RmsNorm<T> op{input<T>(call, "x"),
                      input<T>(call, "residual"),
                      has_residual ? output<T>(call, "sum") : Pointer<T>(),
                      PerColumn<T>::of(call, "weight", 1),
                      output<T>(call, "y"),
                      output<C>(call, "inverse_rms"),
                      static_cast<C>(call.has_input("weight") ? call.real("weight_offset") : 0),
                      static_cast<C>(call.real("epsilon")),
                      static_cast<C>(1 / static_cast<double>(rows.width))};
  reduce_rows(stream, op, Blocks::of(rows),
              aligned<kLanes<T>>(op.x, op.residual, op.sum, op.y) && op.weight.is_aligned());
}

}  // namespace

void add_rms_norm(Entries& entries) {
  add_floats(
      entries, rms_norm_schema(),
      {rms_forward<float>, rms_forward<double>, rms_forward<Float16>, rms_forward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
