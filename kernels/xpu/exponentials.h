// The reduction that softmax and cross_entropy share.
#pragma once

#include "kernels/ops/exponentials.h"
#include "kernels/xpu/math.h"
#include "kernels/xpu/reduce_rows.h"

namespace kernelgate::xpu {

template <class T>
Exponentials<float> gather_exponentials(const Local<T>& x, int count) {
  float largest = Exponentials<float>().largest;
  Vector lanes = largest;
  for_each_vector(count, [&](At at) { lanes = max(lanes, at.keep(x.load(at), largest)); });
  for (int lane = 0; lane < kLanes; ++lane) {
    largest = std::max(largest, lanes[lane]);
  }
  return {largest, sum_over(count, [&](At at) { return exp_of_minus(largest - x.load(at)); })};
}

}  // namespace kernelgate::xpu
