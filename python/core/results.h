#pragma once

#include "python/core/bindings.h"
#include "reports/model/results.h"

namespace kernelgate::python {

/// What a run gives Python.
struct Outcome {
  reports::Results results;
  bool passed = false;
  /// The notes, tables and findings, as the program prints them.
  std::string text = {};
};

}  // namespace kernelgate::python
