// The exponentials are made twice, once for their sum and once for y, since holding them in C would
// halve the 16-bit rows that fit in registers.
#include "kernelgate/ops/softmax.h"
#include "kernels/cuda/exponentials.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct Softmax {
  using Element = T;
  using Sums = Exponentials<C>;
  static constexpr int kPacks = 4;
  static constexpr bool kWrites = true;

  Pointer<const T> x;
  Pointer<T> y;
  bool is_log;

  template <class At>
  __device__ auto read(const Chunk& chunk, At at, bool /*is_second_read*/) const {
    return load(x + chunk.first, at);
  }

  template <class Slice>
  __device__ Sums summarize(const Team& team, const Chunk& /*chunk*/, Slice& slice) const {
    return gather_exponentials<T>(team, slice);
  }

  __device__ Pair<C> conclude(std::int64_t /*row*/, const Sums& sums, bool /*is_leader*/) const {
    return {sums.largest, sums.normalizer(is_log)};
  }

  template <class Slice>
  __device__ void write(const Chunk& chunk, Slice& slice, Pair<C> values) const {
    slice.for_each([&](auto at, const auto& pack, int /*pack*/) {
      store(y + chunk.first, at, [&](int lane) {
        const C own = widen(pack[lane]);
        return is_log ? (own - values.first) - values.second
                      : exp_of_minus(values.first - own) * values.second;
      });
    });
  }
};

template <class T>
void softmax_forward(Stream& stream, const Call& call) {
  const Softmax<T> op{input<T>(call, "x"), output<T>(call, "y"), call.flag("log")};
  reduce_rows(stream, op, Blocks::of(last_axis_rows(call)), aligned<kLanes<T>>(op.x, op.y));
}

template <class T, class C = Compute<T>>
struct SoftmaxGrad {
  using Element = T;
  using Sums = Compensated<C>;
  static constexpr int kPacks = 4;
  static constexpr bool kWrites = true;

  Pointer<const T> y;
  Pointer<const T> dy;
  Pointer<T> dx;
  bool is_log;

  template <class At>
  __device__ Pair<Pack<T, At::kSize>> read(const Chunk& chunk, At at,
                                           bool /*is_second_read*/) const {
    return {load(y + chunk.first, at), load(dy + chunk.first, at)};
  }

  template <class Slice>
  __device__ Sums summarize(const Team& team, const Chunk& /*chunk*/, Slice& slice) const {
    return sum_over<C>(team, slice, [&](auto /*at*/, const auto& own) {
      return is_log ? sum_of(widened(own.second)) : dot(widened(own.first), widened(own.second));
    });
  }

  __device__ Pair<C> conclude(std::int64_t /*row*/, const Sums& sums, bool /*is_leader*/) const {
    return {rounded(sums), 0};
  }

  template <class Slice>
  __device__ void write(const Chunk& chunk, Slice& slice, Pair<C> values) const {
    slice.for_each([&](auto at, const auto& own, int /*pack*/) {
      store(dx + chunk.first, at, [&](int lane) {
        const C probability = widen(own.first[lane]);
        const C slope = widen(own.second[lane]);
        return is_log ? softmax_gradient<true>(probability, slope, values.first)
                      : softmax_gradient<false>(probability, slope, values.first);
      });
    });
  }
};

template <class T>
void softmax_backward(Stream& stream, const Call& call) {
  const SoftmaxGrad<T> op{input<T>(call, "y"), input<T>(call, "dy"), output<T>(call, "dx"),
                          call.flag("log")};
  reduce_rows(stream, op, Blocks::of(last_axis_rows(call)), aligned<kLanes<T>>(op.y, op.dy, op.dx));
}

}  // namespace

void add_softmax(Entries& entries) {
  add_floats(entries, softmax_schema(),
             {softmax_forward<float>, softmax_forward<double>, softmax_forward<Float16>,
              softmax_forward<BFloat16>});
  add_floats(entries, softmax_grad_schema(),
             {softmax_backward<float>, softmax_backward<double>, softmax_backward<Float16>,
              softmax_backward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
