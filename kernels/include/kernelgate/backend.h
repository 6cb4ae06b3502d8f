#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernelgate/schema.h"

namespace kernelgate {

class Call;
class Context;

/// Runs a call that has passed its checks and whose outputs are allocated.
using Kernel = std::function<void(Context&, const Call&)>;

/// What a backend runs on. An emulator is timed, but apart from hardware; a simulator never is.
enum class Fidelity : std::uint8_t { hardware, emulated, simulated };

/// What some work asks of an emulated device. Unlike its time, this is the same on every run.
struct Costs {
  /// To and from global memory and L3.
  std::int64_t dma_bytes = 0;
  std::int64_t launches = 0;
  std::int64_t peak_l3_bytes = 0;
  std::int64_t peak_global_scratch_bytes = 0;
};

/// A named set of kernels for one device. This class serves host memory; a backend for another
/// device overrides the virtual functions.
class Backend {
 public:
  struct Traits {
    std::string name;
    Device device = Device::host;
    std::string description = {};
    /// Whether the kernels claim the `strict` accuracy level, and so are held to it by default.
    bool strict = false;
    Fidelity fidelity = Fidelity::hardware;
  };

  explicit Backend(Traits traits) : traits_(std::move(traits)) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  const Traits& traits() const { return traits_; }
  const std::string& name() const { return traits_.name; }

  /// Throws Error if the backend already has this kernel.
  void add_kernel(const Schema& schema, DType dtype, Kernel kernel);
  bool supports(const Schema& schema, DType dtype) const;
  /// Throws UnsupportedError if there is none.
  const Kernel& kernel(const Schema& schema, DType dtype) const;

  /// Why the backend cannot run on this machine; empty if it can.
  virtual std::string unavailable_reason() const { return {}; }
  /// The model name of the accelerator that it runs on; empty if there is none.
  virtual std::string hardware() const { return {}; }
  /// Uninitialised memory on the backend's device, aligned to 64 bytes.
  virtual Tensor allocate(const TensorType& type) const;
  /// Copies between tensors of one type and shape, each on the host or on the backend's device.
  /// The copy is complete on return. Synchronise first any context that is still using them.
  virtual void copy(const Tensor& from, const Tensor& to) const;
  /// Waits for the work that `context` has started.
  virtual void synchronize(Context& /*context*/) const {}
  /// The seconds that `work`, which runs calls on `context`, takes on the device.
  virtual double time(Context& context, const std::function<void()>& work) const;
  /// Runs `work`, and gives its costs. Throws Error unless the device is emulated.
  virtual Costs costs(const std::function<void()>& work) const;

 private:
  struct Entry {
    const Schema* schema;
    DType dtype;
    Kernel kernel;
  };
  const Entry* find(const Schema& schema, DType dtype) const;

  Traits traits_;
  std::vector<Entry> entries_;
};

/// The SIMD targets that this CPU can run, best first: `avx512`, `avx2`, `neon`, `portable`.
std::vector<std::string> simd_targets();

/// The `cpu` backend on one of simd_targets(), by default the best.
std::shared_ptr<Backend> make_cpu_backend(std::string_view simd = {});

/// The `cuda` backend on the GPU with this ordinal. Without a GPU, or in a build without the CUDA
/// toolkit, it is unavailable and says why.
std::shared_ptr<Backend> make_cuda_backend(int gpu = 0);

}  // namespace kernelgate
