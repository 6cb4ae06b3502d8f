#include "engine/replay.h"

#include <fmt/format.h>

#include "kernels/xpu/emulator/options.h"
#include "text/text.h"

namespace kernelgate::engine {
namespace {

struct Arguments {
  std::vector<std::string> words;

  template <class Value>
  void add(const char* flag, const Value& value, bool is_given = true) {
    if (is_given) words.insert(words.end(), {flag, fmt::format("{}", value)});
  }

  void add_each(const char* flag, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      add(flag, value);
    }
  }
};

}  // namespace

Options options_to_repeat(const Options& run, const std::vector<std::string>& ids,
                          const verify::BackendUnderTest& tested, bool is_plugin) {
  Options repeating{.kernels = run.kernels,
                    .backends = {tested.backend->name()},
                    .level = tested.level,
                    .timeout = run.timeout};
  for (const std::string& id : ids) {
    if (id.starts_with(reports::kFilePrefix)) {
      repeating.case_files.push_back(id.substr(reports::kFilePrefix.size()));
    } else {
      repeating.case_ids.push_back(id);
    }
  }
  // A plug-in's name can depend on those before it, so all are loaded or none.
  if (!is_plugin) repeating.kernels.plugins.clear();
  if (tested.backend->traits().device != Device::xpu) repeating.kernels.xpu = {};
  return repeating;
}

std::vector<std::string> verify_arguments(const Options& repeating) {
  const KernelOptions& kernels = repeating.kernels;
  Arguments arguments{repeating.case_files};
  arguments.add_each("--case", repeating.case_ids);
  arguments.add("--seed", kernels.seed, !repeating.case_ids.empty() || kernels.seed != 0);
  for (const InputFile& input : kernels.inputs) {
    arguments.add("--input", input.name + "=" + input.source);
  }
  arguments.add_each("--operator", kernels.definitions);
  arguments.add_each("--plugin", kernels.plugins);
  arguments.add("--backend", repeating.backends.front());
  if (repeating.level) arguments.add("--level", name_of(*repeating.level));
  arguments.add_each("--unchecked", kernels.unchecked);
  arguments.add("--timeout", shortest(repeating.timeout), repeating.timeout > 0);
  const std::string xpu = xpu::to_string(kernels.xpu);
  arguments.add("--xpu", xpu, xpu != xpu::to_string({}));
  arguments.add("--simd", kernels.simd, !kernels.simd.empty());
  arguments.add("--threads", kernels.threads, kernels.threads > 0);
  return arguments.words;
}

std::vector<std::string> compare_arguments(const Options& run, const std::string& id) {
  const KernelOptions& kernels = run.kernels;
  Arguments arguments{kernels.plugins};
  arguments.add_each("--operator", kernels.definitions);
  arguments.add("--case", id);
  arguments.add("--seed", kernels.seed, kernels.seed != 0);
  arguments.add("--threads", kernels.threads, kernels.threads != 0);
  if (run.level) arguments.add("--level", name_of(*run.level));
  arguments.add_each("--unchecked", kernels.unchecked);
  arguments.add("--min-effect", fmt::format("{:g}", 100 * run.effect),
                run.effect != reports::kMinimumEffect);
  if (kernels.warm_cache) arguments.words.emplace_back("--warm-cache");
  return arguments.words;
}

}  // namespace kernelgate::engine
