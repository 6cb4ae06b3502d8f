#include "verify/execute/plugin.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "text/text.h"
#include "verify/execute/external_backend.h"
#include "verify/execute/plugin_kernel.h"
#include "verify/files/binary_file.h"

namespace kernelgate::verify {
namespace {

using Target = PluginInfo::Target;

std::shared_ptr<Backend> empty_backend(const PluginInfo& info, const Registry& registry,
                                       SimulatedBackend::Reorder reorder = nullptr) {
  Backend::Traits traits{.name = info.name, .description = "plug-in " + info.path};
  if (info.target == Target::cuda) traits.device = Device::cuda;
  if (info.target == Target::simulator) {
    traits.fidelity = Fidelity::simulated;
    traits.description += ", on a simulated GPU; never timed";
  }
  const auto& owner = registry.backend(own_backend_for(traits.device));
  if (reorder == nullptr) return std::make_shared<ExternalBackend>(traits, owner);
  return std::make_shared<SimulatedBackend>(traits, owner, reorder);
}

void* open_library(const std::string& path) {
  // Given a bare name, dlopen would search the system's folders and not this one.
  const std::filesystem::path file = std::filesystem::absolute(path);
  if (!std::filesystem::exists(file)) throw Error("there is no such file");
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(std::string("it cannot be loaded: ") + dlerror());
  return library;
}

const KgPlugin& description_in(void* library) {
  const auto entry =
      reinterpret_cast<decltype(&kernelgate_plugin)>(dlsym(library, "kernelgate_plugin"));
  if (entry == nullptr) {
    throw Error(
        "it does not export kernelgate_plugin. Include <kernelgate/plugin.h>, and define that "
        "function");
  }
  const KgPlugin* plugin = entry();
  if (plugin == nullptr) throw Error("its kernelgate_plugin returned null");
  if (plugin->abi_version != KG_ABI_VERSION) {
    throw Error(fmt::format("it has ABI version {}, and this kernelgate loads version {}",
                            plugin->abi_version, KG_ABI_VERSION));
  }
  if (plugin->device != kDLCPU && plugin->device != kDLCUDA) {
    throw Error("its device is neither kDLCPU nor kDLCUDA");
  }
  if (plugin->kernels == nullptr || plugin->kernel_count <= 0) throw Error("it has no kernels");
  return *plugin;
}

PluginInfo load(const std::string& path, Registry& registry) {
  PluginFunction function{};
  void* library = open_library(path);
  const KgPlugin& plugin = description_in(library);
  std::fegetenv(&function.environment);
  std::fesetenv(FE_DFL_ENV);

  function.simulated = dlsym(library, "kernelgate_is_simulated") != nullptr;
  PluginInfo info{free_name(plugin.name != nullptr ? plugin.name : "", registry), path};
  if (plugin.device == kDLCUDA) info.target = Target::cuda;
  if (function.simulated) info.target = Target::simulator;
  const std::shared_ptr<Backend> backend = empty_backend(
      info, registry,
      reinterpret_cast<SimulatedBackend::Reorder>(dlsym(library, "kernelgate_reorder_threads")));
  for (const KgKernel& kernel : std::span(plugin.kernels, plugin.kernel_count)) {
    if (kernel.op == nullptr || kernel.dtypes == nullptr || kernel.run == nullptr) {
      throw Error(fmt::format("its kernel {} has a null member", &kernel - plugin.kernels));
    }
    const Schema& schema = registry.schema(kernel.op);
    function.run = kernel.run;
    for (const std::string_view name : split(kernel.dtypes, ",")) {
      const DType dtype = parse_dtype(trimmed(name));
      if (std::ranges::count(schema.dtypes, dtype) == 0) {
        throw Error(fmt::format("{} is not defined for {}", schema.name, name_of(dtype)));
      }
      backend->add_kernel(schema, dtype, plugin_kernel(schema, function));
      info.kernels.emplace_back(schema.name, dtype);
    }
  }
  registry.add_backend(backend);
  return info;
}

}  // namespace

std::string free_name(const std::string& name, const Registry& registry) {
  constexpr std::size_t kLongest = 64;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_';
  };
  if (name.empty() || name.size() > kLongest || name.starts_with('-') ||
      !std::ranges::all_of(name, is_plain)) {
    throw Error(fmt::format("a backend's name must be 1 to {} letters, digits, '-' and '_', not {}",
                            kLongest, in_quotes(name)));
  }
  for (int copy = 1;; ++copy) {
    std::string candidate = copy == 1 ? name : fmt::format("{}-{}", name, copy);
    const auto has_it = [&](const auto& backend) { return same_name(backend->name(), candidate); };
    if (!same_name(candidate, "reference") && std::ranges::none_of(registry.backends(), has_it)) {
      return candidate;
    }
  }
}

PluginInfo load_plugin(const std::string& path, Registry& registry) {
  return about_file("plug-in " + path, [&] { return load(path, registry); });
}

void add_plugin_proxy(const PluginInfo& info, Registry& registry) {
  const std::shared_ptr<Backend> backend = empty_backend(info, registry);
  for (const auto& [op, dtype] : info.kernels) {
    backend->add_kernel(registry.schema(op), dtype, [](Context& /*context*/, const Call& /*call*/) {
      throw std::logic_error("a plug-in's kernel runs only in a worker");
    });
  }
  registry.add_backend(backend);
}

}  // namespace kernelgate::verify
