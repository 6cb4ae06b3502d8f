#pragma once

#include <cstdint>

#include "kernelgate/context.h"

namespace kernelgate {

struct CrossEntropyAttributes {
  std::int64_t ignore_index = -100;
  double label_smoothing = 0;
};

/// The loss of each row of logits, which lies along the last axis.
void cross_entropy(const Tensor& logits, const Tensor& labels, Tensor& loss, Tensor& logsumexp,
                   const CrossEntropyAttributes& attributes = {}, Context* context = nullptr);

struct CrossEntropyGradInputs {
  const Tensor& logits;
  const Tensor& labels;
  const Tensor& logsumexp;
  const Tensor& dloss;
};

void cross_entropy_grad(const CrossEntropyGradInputs& inputs, Tensor& dlogits,
                        const CrossEntropyAttributes& attributes = {}, Context* context = nullptr);

const Schema& cross_entropy_schema();
const Schema& cross_entropy_grad_schema();

}  // namespace kernelgate
