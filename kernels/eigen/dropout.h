#pragma once

#include "kernels/eigen/arrays.h"
#include "kernels/ops/dropout_factor.h"

namespace kernelgate::eigen {

/// Fills this range of the output `mask`.
void draw_mask(const Call& call, Interval range);

/// Calls take(result) with an expression for the dropout of `values`, which stand at `range`.
template <class Values, class Take>
void drop(const Call& call, std::span<const Tensor> mask, Interval range, const Values& values,
          const Take& take) {
  using C = typename Values::Scalar;
  const auto scaled = values * static_cast<C>(dropout_factor(call));
  if (call.flag("is_test")) {
    take(scaled);
  } else if (call.real("p") == 1) {
    take(Array<C>::Zero(range.size()));
  } else {
    take((mapped<std::uint8_t>(mask.front(), range) != 0).select(scaled, C{0}));
  }
}

/// The same, in place.
template <class C>
void drop(const Call& call, std::span<const Tensor> mask, Interval range, Array<C>& values) {
  drop(call, mask, range, values, [&values](const auto& result) { values = result; });
}

}  // namespace kernelgate::eigen
