#pragma once

#include "kernelgate/eigen.h"

namespace kernelgate::eigen {

#define KERNELGATE_EACH(file) void add_##file(Backend& backend);
#include "lists/eigen_kernels.inc"
#undef KERNELGATE_EACH

}  // namespace kernelgate::eigen
