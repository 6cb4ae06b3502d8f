#pragma once

#include <mutex>
#include <set>

#include "kernels/xpu/emulator/cluster.h"

namespace kernelgate::xpu {

/// Which ends of a copy are on the device.
enum class Route : std::uint8_t { to_device, to_host, within_device };

/// The emulated device, as its runtime shows it to the host. A call is complete when it returns,
/// and calls from several threads take turns.
class Emulator {
 public:
  /// Throws Error for an option out of its range.
  explicit Emulator(const XpuOptions& options);

  const XpuOptions& options() const { return options_; }

  Status allocate(Pool pool, std::int64_t bytes, Address& address);
  void free(Address address);
  Status copy(Route route, void* to, const void* from, std::int64_t bytes);
  Status launch(const std::string& kernel, const Launch& launch);

  // What only an emulator offers.

  /// Those of all that the device does while `work` runs.
  Costs costs(const std::function<void()>& work);
  std::int64_t scratch_in_use() const;
  std::set<std::string> kernels_launched() const;
  /// After so many more allocations of scratch memory, there is no workspace. An empty ration
  /// is no limit.
  void ration_scratch(std::optional<int> allocations);

 private:
  XpuOptions options_;
  mutable std::mutex mutex_;
  Memory memory_;
  Costs costs_;
  Cluster cluster_{options_, memory_, costs_};
  std::set<std::string> launched_;
  std::optional<int> ration_;
};

/// Scratch memory for a scope: in L3 while that has room, and otherwise in global memory.
class ScratchGuard {
 public:
  explicit ScratchGuard(Emulator& device) : device_(device) {}
  ScratchGuard(const ScratchGuard&) = delete;
  ScratchGuard& operator=(const ScratchGuard&) = delete;
  ~ScratchGuard();

  Status allocate(std::int64_t bytes, Address& address);

 private:
  Emulator& device_;
  std::vector<Address> held_;
};

}  // namespace kernelgate::xpu
