#pragma once

#include <array>
#include <span>

#include "kernelgate/call.h"

namespace kernelgate {

/// The tensors that a skipped step of lamb passes through, but for the powers.
class LambState {
 public:
  explicit LambState(const Call& call) : count_(call.flag("multi_precision") ? 4 : 3) {
    constexpr std::array kInputs{"param", "moment1", "moment2", "master_param"};
    constexpr std::array kOutputs{"param_out", "moment1_out", "moment2_out", "master_param_out"};
    for (std::size_t index = 0; index < count_; ++index) {
      inputs_[index] = call.input(kInputs[index]);
      outputs_[index] = call.output(kOutputs[index]);
    }
  }

  std::span<const Tensor> inputs() const { return {inputs_.data(), count_}; }
  std::span<const Tensor> outputs() const { return {outputs_.data(), count_}; }

 private:
  std::size_t count_;
  std::array<Tensor, 4> inputs_;
  std::array<Tensor, 4> outputs_;
};

}  // namespace kernelgate
