#pragma once

#include "verify/model/operator.h"

namespace kernelgate::verify {

/// Those that the files of verify/ops add.
const Operators& builtin_operators();

#define KERNELGATE_EACH(file) void add_##file(Operators& operators);
#include "lists/verify_ops.inc"
#undef KERNELGATE_EACH

}  // namespace kernelgate::verify
