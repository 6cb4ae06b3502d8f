// Each function adds one file's kernels, as compiled for one target.
#pragma once

#include "kernels/cpu/targets.h"

namespace kernelgate::cpu {

#define KERNELGATE_EACH(file) void add_##file(Backend& backend, Target target);
#include "lists/cpu_kernels.inc"
#undef KERNELGATE_EACH

}  // namespace kernelgate::cpu
