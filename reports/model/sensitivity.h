// What a pass is worth: the smallest relative error, common to an output, that would have failed.
#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

/// That of the case's least sensitive output, if it has any.
std::optional<double> sensitivity_of(const Judgement& judgement);

struct KernelSensitivity {
  std::string backend;
  std::string op;
  std::string dtype;
  /// The least sensitive output, and the figure of its most sensitive case.
  std::string output;
  double error;
};

/// For each kernel and type that has passes and no failure. Where some of its passes are evidence,
/// only those count, since a tiny case has tight limits that say little of a larger one.
std::vector<KernelSensitivity> kernel_sensitivities(const std::vector<AccuracyResult>& results);

}  // namespace kernelgate::reports
