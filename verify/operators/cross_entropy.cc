#include "verify/operators/parts.h"

namespace kernelgate::verify {
namespace {

/// A call's labels. They are compared here, since a graph's numbers do not hold every i64.
class Labels {
 public:
  explicit Labels(GraphBuilder& graph)
      : columns_(graph.iota(graph.width())), labels_(read_labels(graph)) {}

  /// In each row, `value` at the label's column and 0 at the others.
  Value only(Value value) const { return where(equal(columns_, labels_), value, 0); }

  Value if_valid(Value value) const {
    constexpr Extended kNan = std::numeric_limits<Extended>::quiet_NaN();
    return where(equal(labels_, kIgnored), 0, where(equal(labels_, kOutOfRange), kNan, value));
  }

 private:
  static constexpr std::int64_t kIgnored = -1;
  static constexpr std::int64_t kOutOfRange = -2;

  static Value read_labels(GraphBuilder& graph) {
    const Tensor known(DType::i64, {graph.rows()});
    const auto* given = graph.call().input("labels").data<std::int64_t>();
    std::transform(given, given + graph.rows(), known.data<std::int64_t>(),
                   [&](std::int64_t label) {
                     if (label == graph.call().integer("ignore_index")) return kIgnored;
                     return label >= 0 && label < graph.width() ? label : kOutOfRange;
                   });
    return reshape(graph.flat(known), {graph.rows(), 1});
  }

  Value columns_;
  Value labels_;
};

void row_losses(GraphBuilder& graph) {
  const Labels labels(graph);
  const Value logits = graph.by_rows("logits");
  const Value largest = pivot(max(logits));
  const Value shifted = logits - largest;
  const Value log_sum = log(sum(exp(shifted)));
  Value loss = log_sum - sum(labels.only(shifted));
  if (graph.call().real("label_smoothing") > 0) {
    const Value smoothing = graph.attribute("label_smoothing");
    loss = (1 - smoothing) * loss + smoothing * (log_sum - mean(shifted));
  }
  graph.expect("loss", labels.if_valid(loss));
  graph.expect("logsumexp", largest + log_sum);
}

void logit_gradients(GraphBuilder& graph) {
  const Labels labels(graph);
  const Value smoothing = graph.attribute("label_smoothing");
  const Value probability = exp(graph.by_rows("logits") - graph.per_row("logsumexp"));
  const Value excess = probability - smoothing / graph.width() - labels.only(1 - smoothing);
  graph.expect("dlogits", labels.if_valid(excess * graph.per_row("dloss")));
}

/// GPT-2's vocabulary.
const Shape kLargeLogits{2048, 50257};

const std::vector<std::string> kLabelSwitches{"some_ignored", "bad_labels", "other_statistics"};

const auto kLossAxes =
    in_every_type({{"", "label_smoothing=0.1f"},
                   {"", "some_ignored", "some_ignored/ignore_index=1", "bad_labels"}});

/// Uniform, but with both ends of a row often. Every other one is special if a switch says so.
Tensor make_labels(const InputMaker& make, std::uint64_t key) {
  const std::int64_t classes = rows_of(make).width;
  // The last two are valid once they are cut to 32 bits.
  const std::array bad{classes, std::int64_t{-1}, std::int64_t{1} << 40,
                       std::numeric_limits<std::int64_t>::min()};
  Tensor labels = generate_indices({DType::i64, row_shape(make)}, classes, key);
  for (std::int64_t row = 0; row < labels.elements(); ++row) {
    std::int64_t& label = labels.data<std::int64_t>()[row];
    const std::uint64_t place = row + key % 8;
    if (place % 4 == 0) label = place % 8 == 0 ? 0 : classes - 1;
    if (row % 2 == 0) continue;
    if (make.has("some_ignored")) label = make.inputs().call().integer("ignore_index");
    if (make.has("bad_labels")) label = bad[place / 2 % bad.size()];
  }
  return labels;
}

void make_loss_inputs(InputMaker& make) {
  make_main_input(make);
  make.custom("labels", DType::i64, [&](std::uint64_t key) { return make_labels(make, key); });
}

void make_loss_grad_inputs(InputMaker& make) {
  make_loss_inputs(make);
  const CaseInputs forward{.tensors = make.inputs().tensors};
  const TensorType per_row{make.compute(), row_shape(make)};
  make.random("dloss", per_row, [](double z) { return 1 + z / 2; });
  if (make.has("other_statistics")) {
    make.random("logsumexp", per_row, [](double z) { return z; });
    return;
  }
  make.custom("logsumexp", make.compute(), [&](std::uint64_t /*key*/) {
    return forward_outputs("cross_entropy", forward).at("logsumexp").front();
  });
}

}  // namespace

void add_cross_entropy(Operators& operators) {
  operators.add(library_operator(
      cross_entropy_schema(), {.storage = 1},
      {.dimensions = row_dimensions("", {}),
       .reference = staged_reference({{row_losses}}),
       .cases = {.switches = kLabelSwitches,
                 .axes = kLossAxes,
                 .corners = {"41/normal", "11x37/normal/bad_labels",
                             "3x40/normal/label_smoothing=1", "3x1/inf_last", "4x50257/leading_inf",
                             "2x50257/ramp/label_smoothing=0.1f",
                             "2x50257/far_below/label_smoothing=0.1f"},
                 .make_inputs = make_loss_inputs,
                 .multi_call_tests = {},
                 .edition = 2},
       .benchmark = {.probe = Probe::read, .large = kLargeLogits}}));
  operators.add(library_operator(
      cross_entropy_grad_schema(), {.storage = 2},
      {.dimensions = row_dimensions("", {}),
       .reference = staged_reference({{logit_gradients}}, {}, Edges::advisory),
       .cases = {.switches = kLabelSwitches,
                 .axes = kLossAxes,
                 .corners = {"41/normal", "11x37/normal/bad_labels", "3x40/normal/other_statistics",
                             "3x40/scale_30/other_statistics", "4x50257/normal/in_place"},
                 .make_inputs = make_loss_grad_inputs,
                 .edition = 2},
       .benchmark = {.large = kLargeLogits}}));
}

}  // namespace kernelgate::verify
