#include "kernels/xpu/backend.h"

#include <fmt/format.h>

#include "kernels/core/copy.h"
#include "kernels/xpu/operators.h"

namespace kernelgate {
namespace xpu {

XpuBackend::XpuBackend(const XpuOptions& options)
    : Backend({.name = "xpu",
               .device = Device::xpu,
               .description = fmt::format("an emulated accelerator of {} x {} cores",
                                          options.clusters, options.cores),
               .strict = true,
               .fidelity = Fidelity::emulated}),
      device_(std::make_shared<Emulator>(options)) {
  Operators operators(*this, device_);
#define KERNELGATE_EACH(file) add_##file(operators);
#include "lists/xpu_kernels.inc"
#undef KERNELGATE_EACH
}

Tensor XpuBackend::allocate(const TensorType& type) const {
  Address address = 0;
  check(device_->allocate(Pool::tensors, type.bytes(), address), "allocate");
  const std::shared_ptr<void> owner(as_pointer(address),
                                    [device = device_, address](void*) { device->free(address); });
  return {owner.get(), type, Device::xpu, owner};
}

void XpuBackend::copy(const Tensor& from, const Tensor& to) const {
  require_copyable(*this, from, to);
  const bool from_host = from.device() == Device::host;
  const bool to_host = to.device() == Device::host;
  if (from_host && to_host) {
    Backend::copy(from, to);
    return;
  }
  const Route route =
      from_host ? Route::to_device : (to_host ? Route::to_host : Route::within_device);
  check(device_->copy(route, to.data(), from.data(), from.bytes()), "copy");
}

}  // namespace xpu

std::shared_ptr<Backend> make_xpu_backend(const XpuOptions& options) {
  return std::make_shared<xpu::XpuBackend>(options);
}

}  // namespace kernelgate
