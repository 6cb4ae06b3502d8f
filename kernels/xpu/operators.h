#pragma once

#include <array>

#include "kernels/xpu/driver.h"

namespace kernelgate::xpu {

/// The host's side of an operator in one type.
using Launcher = void (*)(Driver&, const Call&);

/// Gives a backend kernels that run on one device.
class Operators {
 public:
  Operators(Backend& backend, std::shared_ptr<Emulator> device)
      : backend_(backend), device_(std::move(device)) {}

  void add(const Schema& schema, DType dtype, Launcher launcher) {
    backend_.add_kernel(schema, dtype, [device = device_, launcher](Context&, const Call& call) {
      Driver driver(*device, call.schema().name);
      launcher(driver, call);
    });
  }

  /// For float, Float16 and BFloat16, in that order.
  void add_floats(const Schema& schema, const std::array<Launcher, 3>& launchers) {
    add(schema, DType::f32, launchers[0]);
    add(schema, DType::f16, launchers[1]);
    add(schema, DType::bf16, launchers[2]);
  }

 private:
  Backend& backend_;
  std::shared_ptr<Emulator> device_;
};

#define KERNELGATE_EACH(file) void add_##file(Operators& operators);
#include "lists/xpu_kernels.inc"
#undef KERNELGATE_EACH

}  // namespace kernelgate::xpu
