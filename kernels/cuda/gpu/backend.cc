#include <map>
#include <mutex>

#include "kernels/core/copy.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/gpu/stopwatch.h"
#include "kernels/cuda/gpu/stream.h"
#include "kernels/cuda/operators.h"

namespace kernelgate {
namespace cuda {
namespace {

struct Gpu {
  std::string name;
  GpuLimits limits;
  std::string unavailable_reason;
};

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

/// Throws Error if the kernels cannot run on this GPU.
Gpu examine(int ordinal) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  if (driver == 0) throw Error("no NVIDIA driver is installed");
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw Error("the NVIDIA driver is for CUDA " + version_text(driver) + ", and this build for " +
                version_text(CUDART_VERSION));
  }
  int count = 0;
  check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  if (ordinal < 0 || ordinal >= count) {
    throw Error("there is no GPU " + std::to_string(ordinal) + " among " + std::to_string(count));
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  const int architecture = 10 * properties.major + properties.minor;
  if (architecture < KERNELGATE_OLDEST_ARCHITECTURE) {
    throw Error(std::string(properties.name) + " is sm_" + std::to_string(architecture) +
                ", and this build needs sm_" + std::to_string(KERNELGATE_OLDEST_ARCHITECTURE) +
                " or later");
  }
  return {properties.name,
          {properties.multiProcessorCount,
           static_cast<std::int64_t>(properties.sharedMemPerBlockOptin)}};
}

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(int ordinal) : Backend(cuda_traits()), ordinal_(ordinal) {
    add_all_kernels(*this);
  }

  static const GpuBackend& of(const Context& context) {
    const auto* backend = dynamic_cast<const GpuBackend*>(&context.backend());
    if (backend == nullptr) throw Error("a cuda kernel needs a context of the cuda backend");
    return *backend;
  }

  int ordinal() const { return ordinal_; }

  /// The driver is slow to start, so nothing touches it until this is called.
  const Gpu& gpu() const {
    std::call_once(examined_, [this] {
      try {
        gpu_ = examine(ordinal_);
      } catch (const Error& error) {
        gpu_.unavailable_reason = error.what();
      }
    });
    return gpu_;
  }

  std::string unavailable_reason() const override { return gpu().unavailable_reason; }
  std::string hardware() const override { return gpu().name; }

  Tensor allocate(const TensorType& type) const override {
    const OnGpu current(ordinal_);
    void* memory = nullptr;
    check(cudaMalloc(&memory, type.bytes()), "cudaMalloc of " + std::to_string(type.bytes()));
    // Freeing fails only on a GPU that has faulted, or once the runtime has shut down.
    return {memory, type, Device::cuda, std::shared_ptr<void>(memory, cudaFree)};
  }

  void copy(const Tensor& from, const Tensor& to) const override {
    require_copyable(*this, from, to);
    if (from.bytes() == 0) return;
    const OnGpu current(ordinal_);
    check(cudaMemcpy(to.data(), from.data(), from.bytes(), cudaMemcpyDefault), "cudaMemcpy");
    // A copy to the device may still be under way, and other streams would not wait for it.
    check(cudaStreamSynchronize(nullptr), "cudaStreamSynchronize");
  }

  void synchronize(Context& context) const override {
    check(cudaStreamSynchronize(Stream(context).handle()), "cudaStreamSynchronize");
  }

  double time(Context& context, const std::function<void()>& work) const override {
    Stream stream(context);
    return time_on_gpu(stream, work);
  }

 private:
  int ordinal_;
  mutable std::once_flag examined_;
  mutable Gpu gpu_;
};

}  // namespace

Stream::Stream(Context& context)
    : context_(context),
      current_(GpuBackend::of(context).ordinal()),
      limits_(GpuBackend::of(context).gpu().limits) {}

}  // namespace cuda

std::shared_ptr<Backend> make_cuda_backend(int gpu) {
  return std::make_shared<cuda::GpuBackend>(gpu);
}

Context& default_cuda_context() {
  thread_local std::map<int, Context> contexts;
  // Where this fails, the context of GPU 0 gives the better reason.
  int current = 0;
  if (cudaGetDevice(&current) != cudaSuccess) static_cast<void>(cudaGetLastError());
  if (const auto known = contexts.find(current); known != contexts.end()) return known->second;
  return contexts.try_emplace(current, make_cuda_backend(current)).first->second;
}

}  // namespace kernelgate
