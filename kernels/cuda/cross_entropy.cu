// Each direction reads the logits once, whatever the length of a row.
#include "kernelgate/ops/cross_entropy.h"
#include "kernels/cuda/exponentials.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct CrossEntropy {
  using Element = T;
  using Sums = Exponentials<C>;
  static constexpr int kPacks = 4;
  static constexpr bool kWrites = false;

  Targets<C> targets;
  Pointer<const T> logits;
  Pointer<const std::int64_t> labels;
  Pointer<C> loss;
  Pointer<C> logsumexp;

  template <class At>
  __device__ auto read(const Chunk& chunk, At at, bool /*is_second_read*/) const {
    return load(logits + chunk.first, at);
  }

  template <class Slice>
  __device__ Sums summarize(const Team& team, const Chunk& chunk, Slice& slice) const {
    Sums sums = gather_exponentials<T>(team, slice);
    if (targets.smoothing == 0) return sums;
    const C top = sums.largest * kDistanceUnit<C>;
    sums.count = static_cast<C>(chunk.count);
    sums.distances = sum_over<C>(team, slice, [&](auto at, const auto& x) {
      return sum_of(by_lane<kLanes<T>>([&](int lane) {
        return at.has(lane) ? std::fma(widen(x[lane]), -kDistanceUnit<C>, top) : 0;
      }));
    });
    return sums;
  }

  __device__ Pair<C> conclude(std::int64_t row, const Sums& sums, bool is_leader) const {
    if (!is_leader) return {};
    const C log_sum = sums.log_sum();
    const std::int64_t label = labels.read(row);
    logsumexp.write(row, sums.largest + log_sum);
    loss.write(row,
               targets.names_a_class(label)
                   ? targets.loss(sums, log_sum, widen(logits.read(row * targets.classes + label)))
                   : targets.filling(label));
    return {};
  }
};

template <class T, class C = Compute<T>>
void loss_forward(Stream& stream, const Call& call) {
  const CrossEntropy<T> op{Targets<C>::of(call), input<T>(call, "logits"),
                           input<std::int64_t>(call, "labels"), output<C>(call, "loss"),
                           output<C>(call, "logsumexp")};
  reduce_rows(stream, op, Blocks::of(last_axis_rows(call)), aligned<kLanes<T>>(op.logits));
}

template <class T, class C = Compute<T>>
struct CrossEntropyGrad {
  static constexpr int kPacks = 4;

  Chunks chunks;
  Targets<C> targets;
  Pointer<const T> logits;
  Pointer<const std::int64_t> labels;
  Pointer<const C> logsumexp;
  Pointer<const C> dloss;
  Pointer<T> dlogits;

  template <class At>
  __device__ void write(const Team& team, const Chunk& chunk) const {
    auto slice = slice_of<At, kPacks, true>(team, chunk.count,
                                            [&](At at) { return load(logits + chunk.first, at); });
    const std::int64_t label = labels.read(chunk.row);
    const bool is_valid = targets.names_a_class(label);
    const std::int64_t place = is_valid ? label - chunk.column : -1;
    const int own = place >= 0 && place < chunk.count ? static_cast<int>(place) : -1;
    const C shift = logsumexp.read(chunk.row);
    const C factor = dloss.read(chunk.row);
    const C share = targets.share();
    slice.for_each([&](At at, const auto& x, int /*pack*/) {
      store(dlogits + chunk.first, at, [&](int lane) {
        const C excess = exp_of_minus_any(shift - widen(x[lane])) - share;
        const bool is_label = static_cast<int>(at.index) + lane == own;
        return is_valid ? (is_label ? excess - targets.bonus() : excess) * factor
                        : targets.filling(label);
      });
    });
  }

  template <class At>
  struct Kernel {
    static constexpr LaunchBounds kBounds{Chunks::kLargestTeam, 1};

    CrossEntropyGrad op;

    __device__ void operator()() const {
      const Team team(op.chunks.teams);
      op.chunks.for_each(team, [&](const Chunk& chunk, std::int64_t /*number*/) {
        op.template write<At>(team, chunk);
      });
    }
  };
};

template <class T, class C = Compute<T>>
void loss_backward(Stream& stream, const Call& call) {
  using Op = CrossEntropyGrad<T>;
  constexpr int kN = kLanes<T>;
  const Op op{Chunks::of(Blocks::of(last_axis_rows(call)), Op::kPacks * kN),
              Targets<C>::of(call),
              input<T>(call, "logits"),
              input<std::int64_t>(call, "labels"),
              input<C>(call, "logsumexp"),
              input<C>(call, "dloss"),
              output<T>(call, "dlogits")};
  if (op.chunks.count() == 0) return;
  launch_with_packs<kN, Op::template Kernel>(
      stream, op.chunks.grid(stream),
      op.chunks.has_whole_packs(kN) && aligned<kN>(op.logits, op.dlogits), op);
}

}  // namespace

void add_cross_entropy(Entries& entries) {
  add_floats(
      entries, cross_entropy_schema(),
      {loss_forward<float>, loss_forward<double>, loss_forward<Float16>, loss_forward<BFloat16>});
  add_floats(entries, cross_entropy_grad_schema(),
             {loss_backward<float>, loss_backward<double>, loss_backward<Float16>,
              loss_backward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
