#include <map>
#include <mutex>
#include <optional>

#include "kernels/core/copy.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/gpu/images.h"
#include "kernels/cuda/gpu/stopwatch.h"
#include "kernels/cuda/gpu/stream.h"
#include "kernels/cuda/operators.h"

namespace kernelgate {
namespace cuda {
namespace {

struct Gpu {
  int ordinal = 0;
  std::string name;
  GpuLimits limits;
  std::string unavailable_reason;
};

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

void require_image(const cudaDeviceProp& gpu, int driver) {
  constexpr std::array kBuilt{KERNELGATE_ARCHITECTURES};
  const int architecture = 10 * gpu.major + gpu.minor;
  if (has_image(kBuilt, architecture, driver >= CUDART_VERSION)) return;
  const std::string own = std::to_string(architecture);
  std::string reason = std::string(gpu.name) + " is sm_" + own + ", and this build has code for";
  for (const int built : kBuilt) {
    reason += " sm_" + std::to_string(built);
  }
  if (has_image(kBuilt, architecture, true)) {
    reason += ", and PTX that needs a driver for CUDA " + version_text(CUDART_VERSION);
  }
  throw Error(reason + "; build with -DKERNELGATE_CUDA_ARCHITECTURES=" + own);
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
  require_image(properties, driver);
  return {ordinal,
          properties.name,
          {properties.multiProcessorCount,
           static_cast<std::int64_t>(properties.sharedMemPerBlockOptin)}};
}

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(std::optional<int> ordinal) : Backend(cuda_traits()), asked_(ordinal) {
    add_all_kernels(*this);
  }

  static const GpuBackend& of(const Context& context) {
    const auto* backend = dynamic_cast<const GpuBackend*>(&context.backend());
    if (backend == nullptr) throw Error("a cuda kernel needs a context of the cuda backend");
    return *backend;
  }

  /// The driver is slow to start, so nothing touches it until this is called.
  const Gpu& gpu() const {
    std::call_once(examined_, [this] {
      gpu_.ordinal = asked_ ? *asked_ : current_gpu();
      try {
        gpu_ = examine(gpu_.ordinal);
      } catch (const Error& error) {
        gpu_.unavailable_reason = error.what();
      }
    });
    return gpu_;
  }

  std::string unavailable_reason() const override { return gpu().unavailable_reason; }
  std::string hardware() const override { return gpu().name; }

  Tensor allocate(const TensorType& type) const override {
    const OnGpu current(gpu().ordinal);
    void* memory = nullptr;
    check(cudaMalloc(&memory, type.bytes()), "cudaMalloc of " + std::to_string(type.bytes()));
    // Freeing fails only on a GPU that has faulted, or once the runtime has shut down.
    return {memory, type, Device::cuda, std::shared_ptr<void>(memory, cudaFree)};
  }

  void copy(const Tensor& from, const Tensor& to) const override {
    require_copyable(*this, from, to);
    if (from.bytes() == 0) return;
    const OnGpu current(gpu().ordinal);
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
  std::optional<int> asked_;
  mutable std::once_flag examined_;
  mutable Gpu gpu_;
};

}  // namespace

Stream::Stream(Context& context)
    : context_(context),
      current_(GpuBackend::of(context).gpu().ordinal),
      limits_(GpuBackend::of(context).gpu().limits) {}

Stream::~Stream() {
  // A failure here has ended the capture, which its owner will hear of.
  for (void* memory : captured_scratch_) {
    static_cast<void>(cudaFreeAsync(memory, handle()));
  }
}

void* Stream::workspace(std::int64_t bytes) {
  cudaStreamCaptureStatus capture{};
  check(cudaStreamIsCapturing(handle(), &capture), "cudaStreamIsCapturing");
  if (capture == cudaStreamCaptureStatusNone) return context_.workspace(bytes);
  if (bytes == 0) return nullptr;
  void* memory = nullptr;
  check(cudaMallocAsync(&memory, bytes, handle()), "cudaMallocAsync");
  return captured_scratch_.emplace_back(memory);
}

}  // namespace cuda

std::shared_ptr<Backend> make_cuda_backend(int gpu) {
  return std::make_shared<cuda::GpuBackend>(gpu);
}

std::shared_ptr<Backend> make_backend_on_current_gpu() {
  return std::make_shared<cuda::GpuBackend>(std::nullopt);
}

int current_gpu() {
  // Where this fails, examining GPU 0 gives the better reason.
  int current = 0;
  if (cudaGetDevice(&current) != cudaSuccess) static_cast<void>(cudaGetLastError());
  return current;
}

Context& default_cuda_context() {
  thread_local std::map<int, Context> contexts;
  const int current = current_gpu();
  if (const auto known = contexts.find(current); known != contexts.end()) return known->second;
  return contexts.try_emplace(current, make_cuda_backend(current)).first->second;
}

}  // namespace kernelgate
