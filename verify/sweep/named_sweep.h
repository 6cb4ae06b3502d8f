#pragma once

#include "verify/model/signature.h"
#include "verify/sweep/selection.h"

namespace kernelgate::verify {

/// The cases of an operator that has a Signature. Each dimension in turn is long while the others
/// stay small, unless `shape` fixes them all, and each input in turn gets the hard data.
CaseGroup named_sweep(const Operator& op, DType dtype, const SweepOptions& options,
                      const std::optional<Shape>& shape);

}  // namespace kernelgate::verify
