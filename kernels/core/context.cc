#include "kernelgate/context.h"

#include <omp.h>

#include <utility>

#include "kernelgate/call_counter.h"
#include "kernelgate/error.h"
#include "kernels/core/validator.h"
#include "kernels/cuda/backend.h"

namespace kernelgate {
namespace {

/// That of the main input or, if it is an empty list, of the next that cannot be elsewhere.
Device device_of(const Call& call) {
  for (const InputSpec& spec : call.schema().inputs) {
    if (!spec.may_be_on_host && call.has_input(spec.name)) return call.input(spec.name).device();
  }
  return Device::host;
}

}  // namespace

Context::Context(std::shared_ptr<const Backend> backend, const ContextOptions& options)
    : backend_(std::move(backend)), options_(options) {
  if (!backend_) throw Error("a context needs a backend");
  if (const std::string reason = backend_->unavailable_reason(); !reason.empty()) {
    throw Error("backend " + backend_->name() + " is unavailable: " + reason);
  }
  if (options_.threads < 0) throw Error("threads must not be negative");
  if (options_.threads == 0) options_.threads = omp_get_max_threads();
}

void Context::run(const Call& call) {
  const Validator validator(call);
  validator.check_inputs();
  const Kernel& kernel = backend_->kernel(call.schema(), call.dtype());
  validator.check_outputs();
  validator.check_memory(backend_->traits().device);
  validator.allocate_undefined_outputs(*backend_);
  kernel(*this, call);
  if (counter_ != nullptr) counter_->add(call.schema().name, call.dtype());
}

void* Context::workspace(std::int64_t bytes) {
  if (!workspace_.defined() || workspace_.bytes() < bytes) {
    workspace_ = backend_->allocate({DType::u8, {bytes}});
  }
  return workspace_.data();
}

Context& default_context(Device device) {
  if (device == Device::cuda) return default_cuda_context();
  if (device != Device::host) {
    throw Error("a call on " + std::string(name_of(device)) + " tensors needs a context");
  }
  static const std::shared_ptr<const Backend> cpu = make_cpu_backend();
  thread_local Context context(cpu);
  return context;
}

void run(const Call& call, Context* context) {
  if (context == nullptr) context = &default_context(device_of(call));
  context->run(call);
}

}  // namespace kernelgate
