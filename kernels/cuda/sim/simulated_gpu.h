#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "kernels/cuda/sim/backend.h"
#include "kernels/cuda/sim/stream.h"

namespace kernelgate::cuda_sim {

/// An A100's shared memory, and one multiprocessor. Small tensors then take the loops that only
/// large ones take on a real GPU.
inline constexpr GpuLimits kSmallGpu{.multiprocessors = 1, .shared_bytes = 163 << 10};

/// Every kernel that this program can launch on the simulator.
const std::deque<Variant>& all_variants();

/// What a backend has been asked to do.
struct Activity {
  std::map<const Variant*, std::int64_t> launches;
  std::int64_t allocations = 0;
  /// The times that the host would have waited for the GPU.
  std::int64_t waits = 0;
};

/// The `cuda-sim` backend.
class SimulatedGpu final : public Backend {
 public:
  explicit SimulatedGpu(std::uint64_t seed = 0, const GpuLimits& limits = kSmallGpu);

  Tensor allocate(const TensorType& type) const override;
  void copy(const Tensor& from, const Tensor& to) const override;
  void synchronize(Context& context) const override;
  /// Throws Error: a simulator's time says nothing about a GPU's.
  double time(Context& context, const std::function<void()>& work) const override;

  Activity activity() const;

 private:
  friend class Stream;

  /// Throws Error, naming `what`, unless these bytes lie in one allocation.
  void require_device_memory(const void* memory, std::int64_t bytes, std::string_view what) const;
  void record(const std::function<void(Activity&)>& change) const;

  std::uint64_t seed_;
  GpuLimits limits_;
  std::shared_ptr<GlobalMemory> memory_ = std::make_shared<GlobalMemory>();
  mutable std::mutex mutex_;
  mutable Activity activity_;
};

}  // namespace kernelgate::cuda_sim
