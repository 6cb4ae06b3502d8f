#pragma once

#include "reports/model/archive.h"
#include "verify/definitions/definition.h"

namespace kernelgate::verify {

void describe(reports::Archive& archive, Trace& trace);
void describe(reports::Archive& archive, DefinitionRecord& record);

}  // namespace kernelgate::verify
