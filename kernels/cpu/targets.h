// The SIMD targets that each kernel is compiled for, and the choice between them.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernelgate/backend.h"

/// The copy of `function` that Highway compiled for `target`.
#define KERNELGATE_ON_TARGET(target, function)                                                \
  ::kernelgate::cpu::choose(target, HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_NEON(function), \
                            HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function))

/// Whether the target being compiled is any but `portable`. Highway gives that the highest number.
#define KERNELGATE_HAS_SIMD (HWY_TARGET < HWY_EMU128)

namespace kernelgate::cpu {

enum class Target : std::uint8_t { avx512, avx2, neon, portable };

/// One instruction is all that this extension adds to `avx512`, so it has no target of its own.
extern const bool kHasAvx512Bf16;

/// One of simd_targets() by name, or the best if `name` is empty. Otherwise throws Error.
Target find_target(std::string_view name);

template <class Function>
Function choose(Target target, Function portable, std::type_identity_t<Function> neon,
                std::type_identity_t<Function> avx2, std::type_identity_t<Function> avx512) {
  if (target == Target::avx512) return avx512;
  if (target == Target::avx2) return avx2;
  return target == Target::neon ? neon : portable;
}

}  // namespace kernelgate::cpu
