// The kernels that selftest tries the gate on. Only their backends reach the gate.
#pragma once

#include <vector>

#include "kernelgate/backend.h"
#include "reports/model/results.h"
#include "verify/model/operator.h"

namespace kernelgate::verify {

/// Host memory under another label, which a host kernel can still reach.
class FakeDeviceBackend final : public Backend {
 public:
  using Backend::Backend;

  Tensor allocate(const TensorType& type) const override {
    const auto memory = std::make_shared<Tensor>(type.dtype, type.shape);
    return {memory->data(), type, traits().device, memory};
  }
};

struct SelftestKernel {
  const Schema* schema;
  /// What it does, for people.
  std::string description;
  bool is_fault;
  /// The level that it must reach. A sound one may go higher.
  reports::LevelReached reaches;
  /// Why `standard` passes a fault, where it does.
  std::string allowance;
  std::shared_ptr<const Backend> backend;
};

/// By operator. Each operator's first is exact enough for `strict`, and most of its faults differ
/// from that one in one thing, so it is the fault that the gate has to find.
std::vector<SelftestKernel> selftest_kernels(const Operators& operators);

}  // namespace kernelgate::verify
