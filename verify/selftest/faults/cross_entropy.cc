#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

/// What both directions do with a label.
struct LabelHandling {
  bool ignores_only_minus_100 = false;
  bool cuts_to_32_bits = false;

  std::int64_t at(const Call& call, std::int64_t row) const {
    const std::int64_t label = call.input("labels").data<std::int64_t>()[row];
    return cuts_to_32_bits ? static_cast<std::int32_t>(label) : label;
  }

  /// The value that stands for all of a row's, if its label names no column.
  template <class Real>
  std::optional<Real> filling(const Call& call, std::int64_t label) const {
    if (label == (ignores_only_minus_100 ? -100 : call.integer("ignore_index"))) return 0;
    if (label >= 0 && label < last_axis_rows(call).width) return std::nullopt;
    return std::numeric_limits<Real>::quiet_NaN();
  }
};

struct CrossEntropy {
  KernelBehavior behavior = {};
  LabelHandling labels = {};
  bool smooths_over_the_others = false;
  bool forgets_to_rescale = false;
  bool clamps_probability = false;

  template <class Real>
  void run(const Call& call) const {
    constexpr std::size_t kBlock = 2048;
    const auto [rows, width] = last_axis_rows(call);
    const Real smoothing = call.real("label_smoothing");
    const std::vector<Real> logits = behavior.load<Real>(call.input("logits"));
    std::vector<Real> losses(rows);
    std::vector<Real> logsumexps(rows);
    for (std::int64_t row = 0; row < rows; ++row) {
      const Real* x = logits.data() + row * width;
      const Real largest = *std::max_element(x, x + width);
      Real shift = forgets_to_rescale ? x[0] : largest;
      const Real log_sum = std::log(behavior.sum(width, [&](std::size_t column) {
        if (forgets_to_rescale && column % kBlock == 0) {
          const std::size_t end = std::min<std::size_t>(column + kBlock, width);
          shift = std::max(shift, *std::max_element(x + column, x + end));
        }
        return std::exp(x[column] - shift);
      }));
      logsumexps[row] = largest + log_sum;
      const std::int64_t label = labels.at(call, row);
      const std::optional<Real> filling = labels.filling<Real>(call, label);
      Real& loss = losses[row] = filling ? *filling : log_sum - (x[label] - largest);
      if (clamps_probability && loss > 100) loss = 100;
      if (filling || smoothing == 0) continue;
      const Real shifted = behavior.sum(width, [&](std::size_t at) { return x[at] - largest; });
      const std::int64_t classes = smooths_over_the_others && width > 1 ? width - 1 : width;
      loss = (1 - smoothing) * loss + smoothing * (log_sum - shifted / classes);
    }
    behavior.store(call, "loss", losses);
    behavior.store(call, "logsumexp", logsumexps);
  }
};

struct CrossEntropyGrad {
  KernelBehavior behavior = {};
  LabelHandling labels = {};
  bool forgets_smoothing = false;
  bool probability_in_storage = false;

  template <class Real>
  void run(const Call& call) const {
    const auto [rows, width] = last_axis_rows(call);
    const Real smoothing = forgets_smoothing ? 0 : call.real("label_smoothing");
    const std::vector<Real> logsumexps = behavior.load<Real>(call.input("logsumexp"));
    const std::vector<Real> dloss = behavior.load<Real>(call.input("dloss"));
    std::vector<Real> values = behavior.load<Real>(call.input("logits"));
    for (std::int64_t row = 0; row < rows; ++row) {
      const std::int64_t label = labels.at(call, row);
      const std::optional<Real> filling = labels.filling<Real>(call, label);
      for (std::int64_t column = 0; column < width; ++column) {
        Real& value = values[row * width + column];
        Real probability = std::exp(value - logsumexps[row]);
        if (probability_in_storage) probability = narrowed(call.dtype(), probability);
        const Real excess = probability - smoothing / width - (column == label ? 1 - smoothing : 0);
        value = filling.value_or(excess * dloss[row]);
      }
    }
    behavior.store(call, "dlogits", values);
  }
};

}  // namespace

void add_cross_entropy_selftests(SelftestKernels& all) {
  SelftestList<CrossEntropy> list(all, cross_entropy_schema());
  list.sound("sequential sums", {.behavior = {.plain = true, .order = Order::sequential}});
  list.fault("ignore_index is always -100", {.labels = {.ignores_only_minus_100 = true}});
  list.fault("labels are cut to 32 bits", {.labels = {.cuts_to_32_bits = true}});
  list.fault("smoothing is over N - 1 classes", {.smooths_over_the_others = true});
  list.fault("a new maximum does not rescale the sum", {.forgets_to_rescale = true});
  list.fault("the loss is capped at 100", {.clamps_probability = true});
}

void add_cross_entropy_grad_selftests(SelftestKernels& all) {
  SelftestList<CrossEntropyGrad> list(all, cross_entropy_grad_schema());
  list.sound("plain arithmetic", {.behavior = {.plain = true}});
  list.fault("ignore_index is always -100", {.labels = {.ignores_only_minus_100 = true}});
  list.fault("label_smoothing is ignored", {.forgets_smoothing = true});
  list.fault("the probability is rounded to T", {.probability_in_storage = true});
}

}  // namespace kernelgate::verify
