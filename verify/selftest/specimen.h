// The kernels that selftest tries the gate on. Only their backends reach the gate.
#pragma once

#include <vector>

#include "kernelgate/backend.h"
#include "reports/results.h"

namespace kernelgate::verify {

struct Specimen {
  const Schema* schema;
  /// What it does, for people.
  std::string description;
  bool is_fault;
  /// The level that it must reach. A sound one may go higher.
  reports::Reach reaches;
  /// Why `standard` passes a fault, where it does.
  std::string allowance;
  std::shared_ptr<const Backend> backend;
};

/// By operator. Each operator's first is exact enough for `strict`, and most of its faults differ
/// from that one in one thing, so it is the fault that the gate has to find.
std::vector<Specimen> specimens();

}  // namespace kernelgate::verify
