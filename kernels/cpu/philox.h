#pragma once

#include "kernels/core/philox.h"
#include "kernels/cpu/parallel.h"

namespace kernelgate::cpu {

/// The mask of some blocks, one block at a time, as a byte for each element.
void draw_singly(philox::Stream stream, std::uint32_t threshold, Interval blocks,
                 std::uint8_t* keep);

}  // namespace kernelgate::cpu
