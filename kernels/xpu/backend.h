#pragma once

#include "kernels/xpu/emulator/device.h"

namespace kernelgate::xpu {

/// The `xpu` backend.
class XpuBackend final : public Backend {
 public:
  explicit XpuBackend(const XpuOptions& options = {});

  Tensor allocate(const TensorType& type) const override;
  void copy(const Tensor& from, const Tensor& to) const override;
  Costs costs(const std::function<void()>& work) const override { return device_->costs(work); }

  Emulator& device() const { return *device_; }

 private:
  /// Tensors keep it alive.
  std::shared_ptr<Emulator> device_;
};

}  // namespace kernelgate::xpu
