#include "kernels/cpu/philox.h"

namespace kernelgate::cpu {
namespace {

/// Inlined, GCC vectorises the loop over blocks: up to 50 KB of code, and slower than this.
[[gnu::noinline]] void draw_block(philox::Stream stream, std::uint32_t threshold,
                                  std::int64_t block, std::uint8_t* keep) {
  philox::decide_block(stream, threshold, block, keep);
}

}  // namespace

void draw_singly(philox::Stream stream, std::uint32_t threshold, Interval blocks,
                 std::uint8_t* keep) {
  for (std::int64_t block = blocks.begin; block < blocks.end; ++block) {
    draw_block(stream, threshold, block, keep + (block - blocks.begin) * philox::kFieldsPerBlock);
  }
}

}  // namespace kernelgate::cpu
