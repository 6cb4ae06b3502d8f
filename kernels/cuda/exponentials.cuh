// The reduction that softmax and cross_entropy share.
#pragma once

#include "kernels/cuda/math.cuh"
#include "kernels/cuda/reduce_rows.cuh"
#include "kernels/ops/exponentials.h"

namespace KERNELGATE_CUDA {

/// A team's sum of these is their maximum. A NaN is left to the exponentials.
template <class C>
struct Largest {
  C value = Exponentials<C>().largest;

  friend __device__ Largest operator+(Largest a, Largest b) {
    return {std::fmax(a.value, b.value)};
  }
};

template <class T, class Slice, class C = Compute<T>>
__device__ Exponentials<C> gather_exponentials(const Team& team, Slice& slice) {
  Largest<C> own;
  slice.for_each([&](auto at, const auto& x, int /*pack*/) {
#pragma unroll
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      if (at.has(lane)) own = own + Largest<C>{widen(x[lane])};
    }
  });
  const C largest = team.sum(own).value;
  return {largest, sum_over<C>(team, slice, [&](auto at, const auto& x) {
            return sum_of(by_lane<kLanes<T>>([&](int lane) {
              return at.has(lane) ? exp_of_minus(largest - widen(x[lane])) : 0;
            }));
          })};
}

}  // namespace KERNELGATE_CUDA
