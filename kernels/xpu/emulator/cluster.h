#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "kernelgate/xpu.h"
#include "kernels/emulation/fiber.h"
#include "kernels/emulation/shared_memory.h"
#include "kernels/xpu/emulator/core.h"

namespace kernelgate::xpu {

struct Launch {
  Grid grid;
  /// The code of one core.
  std::function<void(Core&)> body;
};

/// Plays each cluster of a launch in turn. A core is a fiber, and runs from one barrier to the
/// next.
class Cluster {
 public:
  Cluster(const XpuOptions& options, Memory& memory, Costs& costs)
      : options_(options), memory_(memory), costs_(costs) {}

  /// Stops at the first fault.
  Status run(const Launch& launch, int index);

  // For the running core.

  const Launch& launch() const { return *launch_; }
  int index() const { return index_; }
  Memory::Found reach_global(Address address, std::int64_t bytes);
  Memory::Found reach_shared(Direction direction, Address offset, std::int64_t bytes);
  void wait_at(const std::source_location& barrier);
  /// These are two, so that the caller's strings are freed before its stack is abandoned.
  void record_fault(Code code, std::string_view what);
  [[noreturn]] void stop();

 private:
  struct Seat {
    emulation::Fiber fiber;
    std::vector<std::uint8_t> local_memory;
    /// Nothing once the core has returned.
    std::optional<std::source_location> barrier = {};
  };

  static void run_core();
  /// With every core stopped: why they cannot go on together, or nothing if they can.
  std::string divergence() const;

  const XpuOptions& options_;
  Memory& memory_;
  Costs& costs_;
  emulation::SharedMemory shared_;
  std::vector<std::unique_ptr<Seat>> seats_;
  const Launch* launch_ = nullptr;
  int index_ = 0;
  int running_ = 0;
  Status fault_;
};

}  // namespace kernelgate::xpu
