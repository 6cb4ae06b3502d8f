#pragma once

#include "reference/reference.h"

namespace kernelgate::reference {

#define KERNELGATE_EACH(op) Reference op##_reference();
#include "lists/schemas.inc"
#undef KERNELGATE_EACH

}  // namespace kernelgate::reference
