// Which GPUs can load the kernels. Asking the runtime would make a context, and in exclusive mode
// the process that asks would then keep the GPU from its workers.
#pragma once

#include <algorithm>
#include <span>

namespace kernelgate::cuda {

/// `built` has the architectures in rising order, such as 80 and 90, with PTX for the last.
/// Machine code runs on later GPUs of its own major version. PTX runs on any later GPU, but only a
/// driver that is as new as the toolkit compiles it.
constexpr bool has_image(std::span<const int> built, int gpu, bool driver_takes_ptx) {
  const auto serves = [gpu](int one) { return one / 10 == gpu / 10 && one <= gpu; };
  return std::ranges::any_of(built, serves) || (driver_takes_ptx && built.back() <= gpu);
}

}  // namespace kernelgate::cuda
