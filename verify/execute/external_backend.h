#pragma once

#include "kernelgate/context.h"
#include "kernelgate/error.h"
#include "plugin/sim/thread_order.h"
#include "reports/model/results.h"

namespace kernelgate::verify {

/// The case does not run, although its backend has the kernel. The verdict is `unavailable` if
/// there is no time for it.
class Skipped : public Error {
 public:
  explicit Skipped(const std::string& reason,
                   reports::Verdict given = reports::Verdict::unsupported)
      : Error(std::string(reports::kPassedOver) + reason), verdict(given) {}

  reports::Verdict verdict;
};

/// A user's kernels, in the memory of another backend.
class ExternalBackend : public Backend {
 public:
  ExternalBackend(Traits traits, std::shared_ptr<const Backend> owner)
      : Backend(std::move(traits)), owner_(std::move(owner)) {}

  const std::shared_ptr<const Backend>& owner() const { return owner_; }

  std::string unavailable_reason() const override { return owner_->unavailable_reason(); }
  std::string hardware() const override { return owner_->hardware(); }
  Tensor allocate(const TensorType& type) const override { return owner_->allocate(type); }
  void copy(const Tensor& from, const Tensor& to) const override { owner_->copy(from, to); }
  void synchronize(Context& context) const override {
    Context of_owner(owner_, context.options());
    owner_->synchronize(of_owner);
  }
  double time(Context& context, const std::function<void()>& work) const override {
    Context of_owner(owner_, context.options());
    return owner_->time(of_owner, work);
  }

 private:
  std::shared_ptr<const Backend> owner_;
};

/// A user's CUDA source, on the simulator.
class SimulatedBackend final : public ExternalBackend {
 public:
  using Reorder = decltype(&kernelgate_reorder_threads);

  SimulatedBackend(Traits traits, std::shared_ptr<const Backend> owner, Reorder reorder)
      : ExternalBackend(std::move(traits), std::move(owner)), reorder_threads(reorder) {}

  Reorder reorder_threads;
};

inline bool is_external(const Backend& backend) {
  return dynamic_cast<const ExternalBackend*>(&backend) != nullptr;
}

/// The name of our own backend for the host or a GPU.
constexpr std::string_view own_backend_for(Device device) {
  return device == Device::host ? "cpu" : "cuda";
}

}  // namespace kernelgate::verify
