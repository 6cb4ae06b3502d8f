#include "verify/execute/plugin_kernel.h"

#include <fmt/format.h>

#include <deque>

#include "kernelgate/context.h"
#include "kernels/cuda/backend.h"
#include "plugin/dlpack_types.h"
#include "verify/execute/external_backend.h"
#include "verify/execute/scoped_environment.h"

namespace kernelgate::verify {
namespace {

using Extents = std::array<std::int64_t, Shape::kMaxRank>;

/// A schema's names are literals or whole strings, and so end in a 0.
const char* c_name(std::string_view name) {
  return name.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

/// A call's arguments and attributes as C has them.
class Marshalled {
 public:
  Marshalled(const Call& call, bool simulated) : simulated_(simulated) {
    const Schema& schema = call.schema();
    for (const InputSpec& spec : schema.inputs) {
      add(spec.name, call.inputs(spec.name));
    }
    for (const OutputSpec& spec : schema.outputs) {
      add(spec.name, call.outputs(spec.name));
    }
    for (const AttributeSpec& spec : schema.attributes) {
      KgAttribute& attribute = attributes.emplace_back(KgAttribute{c_name(spec.name), 0, 0});
      if (is_real(spec, call.dtype())) {
        attribute.real = call.real(spec.name);
      } else {
        attribute.integer = call.integer(spec.name);
        attribute.real = static_cast<double>(attribute.integer);
      }
    }
  }

  std::vector<KgArgument> arguments;
  std::vector<KgAttribute> attributes;

 private:
  void add(std::string_view name, std::span<const Tensor> list) {
    std::vector<DLTensor>& described = lists_.emplace_back();
    for (const Tensor& tensor : list) {
      auto& [shape, strides] = layouts_.emplace_back();
      std::int64_t stride = 1;
      for (std::size_t axis = tensor.shape().rank(); axis-- > 0; stride *= shape[axis]) {
        shape[axis] = tensor.shape()[axis];
        strides[axis] = stride;
      }
      const bool on_gpu = simulated_ || tensor.device() != Device::host;
      described.push_back(
          {tensor.data(),
           {on_gpu ? kDLCUDA : kDLCPU, tensor.device() == Device::cuda ? current_gpu() : 0},
           static_cast<int>(tensor.shape().rank()),
           to_dlpack(tensor.dtype()),
           shape.data(),
           strides.data(),
           0});
    }
    arguments.push_back({c_name(name), described.data(), std::ssize(described)});
  }

  bool simulated_;
  std::deque<std::vector<DLTensor>> lists_;
  std::deque<std::pair<Extents, Extents>> layouts_;
};

}  // namespace

Kernel plugin_kernel(const Schema& schema, const PluginFunction& function) {
  return [op = std::string(schema.name), function](Context& context, const Call& call) {
    const Marshalled marshalled(call, function.simulated);
    std::array<char, KG_MESSAGE_BYTES + 1> message{};
    const KgCall given{op.c_str(),
                       to_dlpack(call.dtype()),
                       marshalled.arguments.data(),
                       std::ssize(marshalled.arguments),
                       marshalled.attributes.data(),
                       std::ssize(marshalled.attributes),
                       context.options().stream,
                       context.options().threads,
                       message.data()};
    const ScopedEnvironment environment(&function.environment);
    const auto status = static_cast<int>(function.run(&given));
    if (status == KG_OK) return;
    const std::string reason = message.front() != 0 ? message.data() : "it gave no reason";
    if (status == KG_UNSUPPORTED) throw Skipped("the kernel declined: " + reason);
    throw Error(fmt::format("the kernel returned status {}: {}", status, reason));
  };
}

}  // namespace kernelgate::verify
