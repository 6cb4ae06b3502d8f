#pragma once

#include <cfenv>
#include <exception>

#include "python/core/bindings.h"
#include "verify/execute/framework_backend.h"

namespace kernelgate::python {

/// A backend whose kernels are Python's. The calling thread holds the GIL throughout.
class CallableBackend final : public verify::FrameworkBackend {
 public:
  /// Its kernels run in `environment`, which is the one that their users will have.
  /// `framework` is a kernelgate._call.frameworks.Framework, and `owner` has its device's memory.
  CallableBackend(const Traits& traits, nb::handle framework, std::shared_ptr<const Backend> owner,
                  const std::fenv_t& environment);

  /// `kernel` is a kernelgate._call.bound_call.AnyKernel.
  void add_callable(const Schema& schema, DType dtype, const nb::object& kernel);

  void run_staged(const verify::FrameworkCall& staged, std::any& kept) const override;
  bool takes_misaligned() const override { return takes_misaligned_; }
  reports::ExternalKernels seen() const override { return seen_; }

  /// The time of the user's function alone, without that of wrapping tensors or storing results.
  double time(Context& context, const std::function<void()>& work) const override;

  /// Throws what made a kernel end the run, such as KeyboardInterrupt, if anything did.
  void rethrow_interruption() const;

 private:
  /// Gives a kernelgate._call.bound_call.BoundCall.
  nb::object bind(const Call& call, const verify::Views& views, nb::handle kept) const;
  /// Runs Python's code in its users' environment, and turns an exception into a verdict.
  void as_user(const std::function<void()>& work) const;
  [[noreturn]] void throw_verdict(const nb::python_error& error) const;

  std::fenv_t environment_;
  bool takes_misaligned_;
  /// Whether a call returns only when the device has finished it.
  bool is_blocking_;
  std::map<std::pair<const Schema*, DType>, nb::object> callables_;
  mutable std::exception_ptr interruption_;
  mutable reports::ExternalKernels seen_;
  /// The time of the last timed call.
  mutable double seconds_ = 0;
};

}  // namespace kernelgate::python
