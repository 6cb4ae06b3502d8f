#pragma once

#include "reference/reference.h"

namespace kernelgate::reference {

#define KERNELGATE_EACH(op) Reference op##_reference();
#include "lists/schemas.inc"
#undef KERNELGATE_EACH

// These have no kernel in the library, and so no schema there.
Reference matmul_reference();
Reference attention_reference();

}  // namespace kernelgate::reference
