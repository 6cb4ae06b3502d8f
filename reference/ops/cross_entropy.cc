#include "kernelgate/ops/cross_entropy.h"

#include "reference/graph/block.h"
#include "reference/ops/references.h"

namespace kernelgate::reference {
namespace {

/// A block's labels. They are compared here, since a graph's numbers do not hold every i64.
class Labels {
 public:
  explicit Labels(Block& block)
      : columns_(block.iota(block.width())), labels_(read_labels(block)) {}

  /// In each row, `value` at the label's column and 0 at the others.
  Value only(Value value) const { return where(equal(columns_, labels_), value, 0); }

  Value if_valid(Value value) const {
    constexpr Extended kNan = std::numeric_limits<Extended>::quiet_NaN();
    return where(equal(labels_, kIgnored), 0, where(equal(labels_, kOutOfRange), kNan, value));
  }

 private:
  static constexpr std::int64_t kIgnored = -1;
  static constexpr std::int64_t kOutOfRange = -2;

  static Value read_labels(Block& block) {
    const Tensor own(DType::i64, {block.rows()});
    const auto* given = block.call().input("labels").data<std::int64_t>() + block.first_row();
    std::transform(given, given + block.rows(), own.data<std::int64_t>(), [&](std::int64_t label) {
      if (label == block.call().integer("ignore_index")) return kIgnored;
      return label >= 0 && label < block.width() ? label : kOutOfRange;
    });
    return reshape(block.whole(own), {block.rows(), 1});
  }

  Value columns_;
  Value labels_;
};

void row_losses(Block& block) {
  const Labels labels(block);
  const Value logits = block["logits"];
  const Value largest = pivot(max(logits));
  const Value shifted = logits - largest;
  const Value log_sum = log(sum(exp(shifted)));
  Value loss = log_sum - sum(labels.only(shifted));
  if (block.call().real("label_smoothing") > 0) {
    const Value smoothing = block.attribute("label_smoothing");
    loss = (1 - smoothing) * loss + smoothing * (log_sum - mean(shifted));
  }
  block.expect("loss", labels.if_valid(loss));
  block.expect("logsumexp", largest + log_sum);
}

void logit_gradients(Block& block) {
  const Labels labels(block);
  const Value smoothing = block.attribute("label_smoothing");
  const Value probability = exp(block["logits"] - block.per_row("logsumexp"));
  const Value excess = probability - smoothing / block.width() - labels.only(1 - smoothing);
  block.expect("dlogits", labels.if_valid(excess * block.per_row("dloss")));
}

}  // namespace

Reference cross_entropy_reference() {
  return staged_reference(cross_entropy_schema(), {{Cut::rows, row_losses}});
}

Reference cross_entropy_grad_reference() {
  return staged_reference(cross_entropy_grad_schema(), {{Cut::rows, logit_gradients}}, {},
                          Edges::advisory);
}

}  // namespace kernelgate::reference
