// This project's kernels as a plug-in, so that two builds of them can be loaded side by side.
// KERNELGATE_BACKEND names the backend.
#include <deque>

#include "kernelgate/context.h"
#include "kernelgate/registry.h"
#include "plugin/dlpack_types.h"
#include "text/text.h"

namespace kernelgate {
namespace {

const Registry& registry() {
  static const Registry all = make_registry();
  return all;
}

const std::shared_ptr<const Backend>& backend() {
  return registry().backend(KERNELGATE_BACKEND);
}

/// It lasts from call to call, and so does its scratch memory.
Context& context_for(const KgCall& call) {
  thread_local std::unique_ptr<Context> context;
  if (!context || context->options().threads != call.threads ||
      context->options().stream != call.stream) {
    context = std::make_unique<Context>(
        backend(), ContextOptions{.threads = call.threads, .stream = call.stream});
  }
  return *context;
}

std::vector<Tensor> tensors_of(const KgArgument& argument) {
  std::vector<Tensor> tensors;
  for (const DLTensor& given : std::span(argument.tensors, argument.count)) {
    tensors.emplace_back(
        given.data, TensorType{from_dlpack(given.dtype), Shape(std::span(given.shape, given.ndim))},
        given.device.device_type == kDLCPU ? Device::host : Device::cuda);
  }
  return tensors;
}

void run_call(const KgCall& given) {
  const Schema& schema = registry().schema(given.op);
  Call call(schema);
  std::deque<std::vector<Tensor>> lists;
  for (const KgArgument& argument : std::span(given.arguments, given.argument_count)) {
    std::vector<Tensor>& list = lists.emplace_back(tensors_of(argument));
    if (std::ranges::count(schema.inputs, argument.name, &InputSpec::name) != 0) {
      call.set_input(argument.name, list);
    } else {
      call.set_output(argument.name, list);
    }
  }
  for (const KgAttribute& attribute : std::span(given.attributes, given.attribute_count)) {
    const bool real = is_real(schema.attributes[schema.attribute_index(attribute.name)],
                              from_dlpack(given.dtype));
    call.set_attribute(attribute.name, real ? Scalar(attribute.real) : Scalar(attribute.integer));
  }
  context_for(given).run(call);
}

KgStatus run_kernel(const KgCall* call) {
  try {
    run_call(*call);
    return KG_OK;
  } catch (const std::exception& error) {
    return kg_refuse(call, KG_ERROR, error.what());
  }
}

struct Offer {
  std::deque<std::string> texts;
  std::vector<KgKernel> kernels;
  KgPlugin plugin;

  Offer() {
    for (const Schema* schema : registry().operators()) {
      const std::string dtypes = listed(schema->dtypes, [](DType dtype) { return name_of(dtype); });
      kernels.push_back({texts.emplace_back(schema->name).c_str(),
                         texts.emplace_back(dtypes).c_str(), run_kernel});
    }
    plugin = {KG_ABI_VERSION, "kernelgate-" KERNELGATE_BACKEND,
              backend()->traits().device == Device::host ? kDLCPU : kDLCUDA, kernels.data(),
              std::ssize(kernels)};
  }
};

}  // namespace
}  // namespace kernelgate

const KgPlugin* kernelgate_plugin() {
  static const kernelgate::Offer offer;
  return &offer.plugin;
}
