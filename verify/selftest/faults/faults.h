#pragma once

#include "kernelgate/kernelgate.h"
#include "kernels/ops/rows.h"
#include "verify/selftest/selftest_list.h"

namespace kernelgate::verify {

#define KERNELGATE_EACH(op) void add_##op##_selftests(SelftestKernels& all);
#include "lists/schemas.inc"
#undef KERNELGATE_EACH

}  // namespace kernelgate::verify
