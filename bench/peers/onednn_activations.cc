// oneDNN's softmax, GELU and SwiGLU, each as one primitive.
#include <utility>
#include <vector>

#include "bench/peers/onednn.h"

namespace onednn_peer {
namespace {

using dnnl::algorithm;
constexpr auto kTraining = dnnl::prop_kind::forward_training;

/// A primitive, and the tensor of the call that each of its arguments is.
struct Step {
  dnnl::primitive primitive;
  std::vector<std::pair<int, const char*>> tensors;
};

template <Step (*kMake)(const memory::desc&)>
struct OneStep {
  explicit OneStep(const Problem& problem) : matrix(problem.matrix()), step(kMake(matrix)) {}

  void run(const KgCall* call) {
    for (const auto& [argument, name] : step.tensors) {
      bind(arguments, argument, matrix, call, name);
    }
    step.primitive.execute(stream, arguments);
    stream.wait();
  }

  memory::desc matrix;
  Step step;
  dnnl::stream stream{engine()};
  std::unordered_map<int, memory> arguments;
};

template <Step (*kMake)(const memory::desc&)>
KgStatus run_step(const KgCall* call, const char* main, const char* other_way = nullptr) {
  const DLTensor* x = kg_tensor(call, main);
  if (x->ndim == 0 || kg_elements(x, 0) == 0 ||
      (other_way != nullptr && kg_attribute(call, other_way)->integer != 0)) {
    return kg_refuse(call, KG_UNSUPPORTED, "it takes only the timed cases");
  }
  const std::int64_t width = kg_elements(x, -1);
  const Type type = type_of(x->dtype);
  return run_plan<OneStep<kMake>>({kg_elements(x, 0) / width, width, type, type, 0, call->threads},
                                  call);
}

dnnl::softmax_forward::primitive_desc describe_softmax(const memory::desc& x) {
  return {engine(), kTraining, algorithm::softmax_accurate, x, x, 1};
}

dnnl::eltwise_forward::primitive_desc describe_gelu(const memory::desc& x) {
  return {engine(), kTraining, algorithm::eltwise_gelu_erf, x, x};
}

Step softmax(const memory::desc& x) {
  return {dnnl::softmax_forward(describe_softmax(x)), {{DNNL_ARG_SRC, "x"}, {DNNL_ARG_DST, "y"}}};
}

Step softmax_grad(const memory::desc& x) {
  return {dnnl::softmax_backward(
              {engine(), algorithm::softmax_accurate, x, x, x, 1, describe_softmax(x)}),
          {{DNNL_ARG_DST, "y"}, {DNNL_ARG_DIFF_DST, "dy"}, {DNNL_ARG_DIFF_SRC, "dx"}}};
}

Step gelu(const memory::desc& x) {
  return {dnnl::eltwise_forward(describe_gelu(x)), {{DNNL_ARG_SRC, "x"}, {DNNL_ARG_DST, "y"}}};
}

Step gelu_grad(const memory::desc& x) {
  return {
      dnnl::eltwise_backward({engine(), algorithm::eltwise_gelu_erf, x, x, x, describe_gelu(x)}),
      {{DNNL_ARG_SRC, "x"}, {DNNL_ARG_DIFF_DST, "dy"}, {DNNL_ARG_DIFF_SRC, "dx"}}};
}

/// max(gate, gate), with the swish and the product fused on.
Step swiglu(const memory::desc& x) {
  dnnl::post_ops rest;
  rest.append_eltwise(algorithm::eltwise_swish, 1, 0);
  rest.append_binary(algorithm::binary_mul, x);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(rest);
  return {dnnl::binary({engine(), algorithm::binary_max, x, x, x, attributes}),
          {{DNNL_ARG_SRC_0, "gate"},
           {DNNL_ARG_SRC_1, "gate"},
           {DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | DNNL_ARG_SRC_1, "up"},
           {DNNL_ARG_DST, "y"}}};
}

}  // namespace

KgStatus run_softmax(const KgCall* call) {
  return run_step<softmax>(call, "x", "log");
}

KgStatus run_softmax_grad(const KgCall* call) {
  return run_step<softmax_grad>(call, "y", "log");
}

KgStatus run_gelu(const KgCall* call) {
  return run_step<gelu>(call, "x", "approximate");
}

KgStatus run_gelu_grad(const KgCall* call) {
  return run_step<gelu_grad>(call, "x", "approximate");
}

KgStatus run_swiglu(const KgCall* call) {
  return run_step<swiglu>(call, "gate");
}

}  // namespace onednn_peer
