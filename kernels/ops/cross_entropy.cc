#include "kernelgate/ops/cross_entropy.h"

#include "kernels/core/validator.h"
#include "kernels/ops/rows.h"

namespace kernelgate {
namespace {

void check_labels(const Call& call) {
  require_shape(call, "labels", one_for_each_row(call));
}

void check_cross_entropy_grad(const Call& call) {
  for (const char* input : {"labels", "logsumexp", "dloss"}) {
    require_shape(call, input, one_for_each_row(call));
  }
}

Call make_loss_call(const Schema& schema, const CrossEntropyAttributes& attributes) {
  return Call(schema)
      .set_attribute("ignore_index", attributes.ignore_index)
      .set_attribute("label_smoothing", attributes.label_smoothing);
}

}  // namespace

const Schema& cross_entropy_schema() {
  constexpr CrossEntropyAttributes kDefaults;
  static const Schema schema{
      .name = "cross_entropy",
      .inputs = {{"logits"}, {"labels", TypeRule::i64}},
      .attributes =
          {{"ignore_index", AttributeKind::integer, kDefaults.ignore_index},
           {"label_smoothing", AttributeKind::real, kDefaults.label_smoothing, {0, true, 1, true}}},
      .outputs = {{.name = "loss", .infer = infer_row_statistic},
                  {.name = "logsumexp", .infer = infer_row_statistic}},
      .check = check_labels,
  };
  return schema;
}

const Schema& cross_entropy_grad_schema() {
  static const Schema schema{
      .name = "cross_entropy_grad",
      .inputs = {{"logits"},
                 {"labels", TypeRule::i64},
                 {"logsumexp", TypeRule::compute},
                 {"dloss", TypeRule::compute}},
      .attributes = cross_entropy_schema().attributes,
      .outputs = {{.name = "dlogits", .replaces = "logits"}},
      .check = check_cross_entropy_grad,
  };
  return schema;
}

void cross_entropy(const Tensor& logits, const Tensor& labels, Tensor& loss, Tensor& logsumexp,
                   const CrossEntropyAttributes& attributes, Context* context) {
  run(make_loss_call(cross_entropy_schema(), attributes)
          .set_input("logits", logits)
          .set_input("labels", labels)
          .set_output("loss", loss)
          .set_output("logsumexp", logsumexp),
      context);
}

void cross_entropy_grad(const CrossEntropyGradInputs& inputs, Tensor& dlogits,
                        const CrossEntropyAttributes& attributes, Context* context) {
  run(make_loss_call(cross_entropy_grad_schema(), attributes)
          .set_input("logits", inputs.logits)
          .set_input("labels", inputs.labels)
          .set_input("logsumexp", inputs.logsumexp)
          .set_input("dloss", inputs.dloss)
          .set_output("dlogits", dlogits),
      context);
}

}  // namespace kernelgate
