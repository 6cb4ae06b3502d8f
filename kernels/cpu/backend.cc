#include <hwy/targets.h>

#include "kernels/cpu/operators.h"
#include "text/text.h"

namespace kernelgate {
namespace {

struct NamedTarget {
  std::string_view name;
  cpu::Target target;
};

std::vector<NamedTarget> runnable_targets() {
  const std::int64_t runnable = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<NamedTarget> targets;
  if ((runnable & HWY_AVX3) != 0) targets.push_back({"avx512", cpu::Target::avx512});
  if ((runnable & HWY_AVX2) != 0) targets.push_back({"avx2", cpu::Target::avx2});
  if ((runnable & HWY_NEON) != 0) targets.push_back({"neon", cpu::Target::neon});
  targets.push_back({"portable", cpu::Target::portable});
  return targets;
}

NamedTarget named_target(std::string_view name) {
  const std::vector<NamedTarget> targets = runnable_targets();
  if (name.empty()) return targets.front();
  return find_named(targets, "SIMD target for this CPU", name, &NamedTarget::name);
}

}  // namespace

#if HWY_ARCH_X86
const bool cpu::kHasAvx512Bf16 = __builtin_cpu_supports("avx512bf16") != 0;
#endif

cpu::Target cpu::find_target(std::string_view name) {
  return named_target(name).target;
}

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const NamedTarget& target : runnable_targets()) {
    names.emplace_back(target.name);
  }
  return names;
}

std::shared_ptr<Backend> make_cpu_backend(std::string_view simd) {
  const auto [name, target] = named_target(simd);
  auto backend = std::make_shared<Backend>(Backend::Traits{
      .name = "cpu", .description = std::string(name) + " kernels on OpenMP", .strict = true});
#define KERNELGATE_EACH(file) cpu::add_##file(*backend, target);
#include "lists/cpu_kernels.inc"
#undef KERNELGATE_EACH
  return backend;
}

}  // namespace kernelgate
