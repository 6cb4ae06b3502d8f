#pragma once

#include <string>
#include <vector>

#include "verify/model/case_inputs.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {

/// What a user asks to have checked. An empty list of operators or types means all that fit.
struct Selection {
  std::vector<const Operator*> operators;
  std::vector<DType> dtypes;
  std::vector<Shape> shapes;
  SweepOptions sweep;
  /// Attributes and scalar inputs that replace those of every case.
  CaseOptions attributes;
  /// Inputs that replace generated ones.
  Tensors supplied;
  /// If set, an operator that it is false for in every type is left out.
  std::function<bool(const Schema&, DType)> offered;
};

/// The selected types that the operator's contract covers.
std::vector<DType> select_dtypes(const Schema& schema, const Selection& selection);

/// The operators that have every input and attribute that the selection names. Throws Error if a
/// named operator lacks one, or if none is left.
std::vector<const Operator*> select_operators(const Operators& known, const Selection& selection);

std::vector<CaseGroup> select_cases(const Operators& known, const Selection& selection);

}  // namespace kernelgate::verify
