#pragma once

#include "bench/probes.h"
#include "python/core/bindings.h"

namespace kernelgate::python {

/// The memory, the clock and the probes of a device that PyTorch drives, so that a build without
/// CUDA serves it. Its tensors' addresses are handles, which only Python can follow.
class TorchDevice final : public bench::ProbingBackend {
 public:
  /// `device` is a kernelgate._call.torch.device.Device.
  explicit TorchDevice(nb::object device);

  std::string hardware() const override { return hardware_; }
  Tensor allocate(const TensorType& type) const override;
  void copy(const Tensor& from, const Tensor& to) const override;
  void synchronize(Context& context) const override;
  double time(Context& context, const std::function<void()>& work) const override;
  void run_probe(verify::Probe probe, const Tensor& memory) const override;

 private:
  nb::object device_;
  std::string hardware_;
};

}  // namespace kernelgate::python
