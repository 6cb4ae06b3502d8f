#pragma once

#include <cfenv>
#include <exception>

#include "kernelgate/registry.h"
#include "python/core/bindings.h"
#include "verify/plugins/external_backend.h"

namespace kernelgate::python {

/// A backend whose kernels are Python's. The calling thread holds the GIL throughout.
class CallableBackend final : public verify::ExternalBackend {
 public:
  /// Its kernels run in `environment`, which is the one that their users will have.
  CallableBackend(const Traits& traits, const Registry& registry, const std::fenv_t& environment);

  /// `kernel` is a kernelgate._kernel.Kernel.
  void add_callable(const Schema& schema, DType dtype, const nb::object& kernel);

  /// The time of the user's function alone, without that of wrapping tensors or storing results.
  double time(Context& context, const std::function<void()>& work) const override;

  /// Throws what made a kernel end the run, such as KeyboardInterrupt, if anything did.
  void rethrow_interruption() const;

 private:
  void run(nb::handle kernel, Context& context, const Call& call);
  [[noreturn]] void throw_verdict(const nb::python_error& error);

  std::fenv_t environment_;
  std::exception_ptr interruption_;
  /// Present while a call is being timed.
  mutable std::optional<double> seconds_;
};

}  // namespace kernelgate::python
