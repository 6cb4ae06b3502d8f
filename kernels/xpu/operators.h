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

void add_scale(Operators& operators);
void add_check_finite_and_unscale(Operators& operators);
void add_update_loss_scaling(Operators& operators);
void add_clip_by_norm(Operators& operators);
void add_lamb(Operators& operators);
void add_dropout(Operators& operators);
void add_layer_norm(Operators& operators);
void add_layer_norm_grad(Operators& operators);
void add_column_sum(Operators& operators);
void add_fused_dropout_add_layer_norm(Operators& operators);
void add_fused_dropout_add_layer_norm_grad(Operators& operators);

}  // namespace kernelgate::xpu
