// The SIMD targets that each kernel is compiled for, and the choice between them.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernelgate/backend.h"

/// The copy of `function` that Highway compiled for `target`.
#define KERNELGATE_ON_TARGET(target, function)                                                \
  ::kernelgate::cpu::choose(target, HWY_CHOOSE_FALLBACK(function), HWY_CHOOSE_AVX2(function), \
                            HWY_CHOOSE_AVX3(function))

namespace kernelgate::cpu {

enum class Target : std::uint8_t { avx512, avx2, portable };

/// One instruction is all that this extension adds to `avx512`, so it has no target of its own.
extern const bool kHasAvx512Bf16;

/// One of simd_targets() by name, or the best if `name` is empty. Otherwise throws Error.
Target find_target(std::string_view name);

template <class Function>
Function choose(Target target, Function portable, std::type_identity_t<Function> avx2,
                std::type_identity_t<Function> avx512) {
  if (target == Target::avx512) return avx512;
  return target == Target::avx2 ? avx2 : portable;
}

}  // namespace kernelgate::cpu
