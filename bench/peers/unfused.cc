// The fused layer as three calls of our own: dropout, an add and layer_norm. It rounds the sum
// twice.
#include <optional>

#include "bench/peers/add.h"
#include "kernelgate/ops/dropout.h"
#include "kernelgate/ops/layer_norm.h"
#include "plugin/dlpack_types.h"

namespace kernelgate {
namespace {

Tensor view_of(const KgCall* call, const char* name) {
  const DLTensor& given = *kg_tensor(call, name);
  return {given.data, {from_dlpack(given.dtype), Shape(std::span(given.shape, given.ndim))}};
}

void run_chain(const KgCall* call) {
  thread_local std::optional<Context> context;
  if (!context || context->options().threads != call->threads) {
    context.emplace(make_cpu_backend(), ContextOptions{.threads = call->threads});
  }
  const auto integer = [call](const char* name) { return kg_attribute(call, name)->integer; };
  Tensor sum = view_of(call, "sum");
  Tensor mask = view_of(call, "mask");
  dropout(view_of(call, "x"), sum, mask,
          {.p = kg_attribute(call, "p")->real,
           .mode = static_cast<DropoutMode>(integer("mode")),
           .seed = static_cast<std::uint64_t>(integer("seed")),
           .offset = static_cast<std::uint64_t>(integer("offset"))},
          &*context);
  cpu::add_to(*context, sum, view_of(call, "residual"));
  const Tensor scale = view_of(call, "scale");
  const Tensor bias = view_of(call, "bias");
  Tensor y = view_of(call, "y");
  Tensor mean = view_of(call, "mean");
  Tensor variance = view_of(call, "variance");
  layer_norm({sum, &scale, &bias}, {y, mean, variance},
             {.epsilon = kg_attribute(call, "epsilon")->real,
              .begin_norm_axis = integer("begin_norm_axis")},
             &*context);
}

KgStatus run_kernel(const KgCall* call) {
  const auto has = [call](const char* name) { return kg_tensor(call, name) != nullptr; };
  if (has("x_bias") || !has("scale") || !has("bias") || !has("mask")) {
    return kg_refuse(call, KG_UNSUPPORTED, "it is for training, with scale and bias and no x_bias");
  }
  try {
    run_chain(call);
    return KG_OK;
  } catch (const std::exception& error) {
    return kg_refuse(call, KG_ERROR, error.what());
  }
}

constexpr KgKernel kKernel{"fused_dropout_add_layer_norm", "f32,f16,bf16", run_kernel};
constexpr KgPlugin kPlugin{KG_ABI_VERSION, "unfused", kDLCPU, &kKernel, 1};

}  // namespace
}  // namespace kernelgate

const KgPlugin* kernelgate_plugin() {
  return &kernelgate::kPlugin;
}
