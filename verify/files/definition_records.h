#pragma once

#include "reports/model/archive.h"
#include "verify/model/definition.h"

namespace kernelgate {

/// Every file that archives a DType must see this. One that did not would write a number, from a
/// template that the linker takes for the same one.
void describe(reports::Archive& archive, DType& dtype);

}  // namespace kernelgate

namespace kernelgate::verify {

void describe(reports::Archive& archive, Trace& trace);
void describe(reports::Archive& archive, DefinitionRecord& record);

}  // namespace kernelgate::verify
