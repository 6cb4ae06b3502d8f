#pragma once

#include <span>

#include "kernels/cuda/pointer.cuh"

namespace KERNELGATE_CUDA {

enum class Transfer : std::uint8_t { none, copy, zero };

/// What to do with a list of floating-point tensors, by a flag that may not be known yet.
struct TransferChoice {
  Flag flag;
  Transfer if_set;
  Transfer if_clear;
};

/// Copies `from` to `to` bit for bit, or zeroes `to`. A copy in place touches no memory.
void transfer(Stream& stream, std::span<const Tensor> from, std::span<const Tensor> to,
              const TransferChoice& choice);

}  // namespace KERNELGATE_CUDA
