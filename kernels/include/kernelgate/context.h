#pragma once

#include <cstdint>
#include <memory>

#include "kernelgate/backend.h"
#include "kernelgate/call.h"

namespace kernelgate {

class CallCounter;

struct ContextOptions {
  /// The most threads that a call uses. 0 takes OpenMP's default. Results do not depend on it.
  int threads = 0;
  /// An output of at least this size is written past the CPU's caches. The default is where an
  /// input and an output together fill a last-level cache of 32 MiB.
  std::int64_t streaming_bytes = std::int64_t{16} << 20;
  /// For `cuda`: the cudaStream_t that calls are queued on. Null is the legacy default stream.
  void* stream = nullptr;
};

/// A backend, its settings, and the scratch memory that its kernels reuse. One thread at a time
/// may use a context.
class Context {
 public:
  /// Throws Error if the backend is unavailable.
  explicit Context(std::shared_ptr<const Backend> backend, const ContextOptions& options = {});
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  /// Checks the call, allocates its undefined outputs, and runs its kernel.
  void run(const Call& call);

  /// Counts later calls in `counter`, which must outlive them. Null stops the counting.
  void count_calls(CallCounter* counter) { counter_ = counter; }

  const Backend& backend() const { return *backend_; }
  /// The options, with `threads` resolved to a positive number.
  const ContextOptions& options() const { return options_; }

  /// For kernels: scratch memory on the backend's device, valid until the next request.
  void* workspace(std::int64_t bytes);

 private:
  std::shared_ptr<const Backend> backend_;
  ContextOptions options_;
  CallCounter* counter_ = nullptr;
  Tensor workspace_;
};

/// The calling thread's context on a device's default backend: `cpu`, or `cuda` on the thread's
/// current GPU. Throws Error if there is none, or it is unavailable.
Context& default_context(Device device = Device::host);

/// Runs `call` on `context` or, if that is null, on the default one of its main input's device.
void run(const Call& call, Context* context = nullptr);

}  // namespace kernelgate
