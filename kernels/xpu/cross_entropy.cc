// Each direction reads the logits once, whatever the length of a row.
#include "kernelgate/ops/cross_entropy.h"

#include "kernels/xpu/exponentials.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct CrossEntropy {
  using Element = T;
  using Sums = Exponentials<float>;
  static constexpr bool kWrites = false;

  Targets<float> targets;
  Global<T> logits;
  Global<std::int64_t> labels;
  Global<float> loss;
  Global<float> logsumexp;

  void read(StagedSegment<T>& own, bool /*is_second_read*/) const {
    own.main.fill(logits + own.first, own.count);
  }

  Sums summarize(const StagedSegment<T>& own) const {
    Sums sums = gather_exponentials(own.main, own.count);
    if (targets.smoothing == 0) return sums;
    sums.count = static_cast<float>(own.count);
    sums.distances = sum_over(own.count, [&](At at) {
      return fma(own.main.load(at), -kDistanceUnit<float>, sums.largest * kDistanceUnit<float>);
    });
    return sums;
  }

  Pair<float> conclude(Core& core, std::int64_t row, const Sums& sums, bool is_leader) const {
    if (!is_leader) return {};
    const float log_sum = sums.log_sum();
    const std::int64_t label = fetch(core, labels + row);
    put(core, logsumexp + row, sums.largest + log_sum);
    float value = targets.filling(label);
    if (targets.names_a_class(label)) {
      Local<T> logit(core, 1);
      logit.fill(logits + (row * targets.classes + label), 1);
      value = targets.loss(sums, log_sum, logit.load({0, 1})[0]);
    }
    put(core, loss + row, value);
    return {};
  }
};

template <class T>
void loss_forward(Driver& driver, const Call& call) {
  reduce_rows(driver,
              CrossEntropy<T>{Targets<float>::of(call), input<T>(call, "logits"),
                              input<std::int64_t>(call, "labels"), output<float>(call, "loss"),
                              output<float>(call, "logsumexp")},
              Blocks::of(last_axis_rows(call)));
}

/// A task is one tile of one row.
template <class T>
struct CrossEntropyGrad {
  Blocks tiles;
  Targets<float> targets;
  Global<T> logits;
  Global<std::int64_t> labels;
  Global<float> logsumexp;
  Global<float> dloss;
  Global<T> dlogits;

  void operator()(Core& core) const {
    Local<T> buffer(core, static_cast<int>(tiles.size));
    for_each_task(core, tiles.count(), [&](std::int64_t tile) {
      const std::int64_t row = tile / tiles.per_row;
      const auto count = static_cast<int>(tiles.length(tile));
      const std::int64_t label = fetch(core, labels + row);
      if (targets.names_a_class(label)) {
        buffer.fill(logits + tiles.first(tile), count);
        differentiate(buffer, count, label - tile % tiles.per_row * tiles.size,
                      fetch(core, logsumexp + row), fetch(core, dloss + row));
      } else {
        for_each_vector(count, [&](At at) { buffer.store(at, targets.filling(label)); });
      }
      buffer.drain(dlogits + tiles.first(tile), count);
    });
  }

  /// `place` is the label's, from the start of the tile.
  void differentiate(Local<T>& buffer, int count, std::int64_t place, float shift,
                     float factor) const {
    for_each_vector(count, [&](At at) {
      Vector excess = exp_of_minus_any(shift - buffer.load(at)) - targets.share();
      if (place >= at.index && place < at.index + at.count) {
        excess[static_cast<int>(place - at.index)] -= targets.bonus();
      }
      buffer.store(at, excess * factor);
    });
  }
};

template <class T>
void loss_backward(Driver& driver, const Call& call) {
  const Rows rows = last_axis_rows(call);
  const Blocks tiles = Blocks::of(rows, Tiles::over(driver, rows.width, sizeof(T)).size);
  driver.launch(
      grid_for(tiles.count(), driver.options()),
      CrossEntropyGrad<T>{tiles, Targets<float>::of(call), input<T>(call, "logits"),
                          input<std::int64_t>(call, "labels"), input<float>(call, "logsumexp"),
                          input<float>(call, "dloss"), output<T>(call, "dlogits")});
}

}  // namespace

void add_cross_entropy(Operators& operators) {
  operators.add_floats(cross_entropy_schema(),
                       {loss_forward<float>, loss_forward<Float16>, loss_forward<BFloat16>});
  operators.add_floats(cross_entropy_grad_schema(),
                       {loss_backward<float>, loss_backward<Float16>, loss_backward<BFloat16>});
}

}  // namespace kernelgate::xpu
