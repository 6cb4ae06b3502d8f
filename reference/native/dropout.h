// The parts of dropout's reference that the fused layer's uses too.
#pragma once

#include "kernelgate/ops/dropout.h"
#include "reference/native/native.h"

namespace kernelgate::reference {

/// Expects the mask of a call in training.
void draw_mask(const Call& call, NativeOutput mask);

template <class Real>
class Dropping {
 public:
  Dropping(const Call& call, std::span<const Tensor> mask)
      : kept_(call.flag("is_test") ? std::span<const Tensor>() : mask, 1),
        drops_all_(!call.flag("is_test") && call.real("p") == 1) {
    const bool training = !call.flag("is_test");
    const bool upscales =
        static_cast<DropoutMode>(call.integer("mode")) == DropoutMode::upscale_in_train;
    const Real keep_chance = Real(1) - call.real("p");
    if (training && upscales && !drops_all_) factor_ = Real(1) / keep_chance;
    if (!training && !upscales) factor_ = keep_chance;
  }

  bool drops(std::int64_t index) const { return drops_all_ || kept_[index] == 0; }
  /// What the others are multiplied by.
  const Real& factor() const { return factor_; }

 private:
  Values<double> kept_;
  bool drops_all_;
  Real factor_ = 1;
};

}  // namespace kernelgate::reference
