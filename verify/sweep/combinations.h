// Variants, each of which is one alternative from every axis, joined by slashes.
#pragma once

#include "verify/model/operator.h"

namespace kernelgate::verify {

/// Every alternative but each axis's ordinary one.
OptionChoices alternatives_in(const std::vector<OptionChoices>& axes);

std::vector<std::string> every_combination(const std::vector<OptionChoices>& axes);

/// Few of them, among which any two alternatives of different axes come together.
std::vector<std::string> every_pair(const std::vector<OptionChoices>& axes);

}  // namespace kernelgate::verify
