// The sigmoid, GELU and the gradient of softmax. A sigmoid is made from exp(−|x|), which cannot
// overflow, and 1 − sigmoid is never found by subtracting.

template <class V>
KERNELGATE_LANEWISE V sigmoid(const V& x) {
  const V one = constant<V>(1);
  const V small = exp_of_minus(magnitude(x));
  return if_negative(x, small, one) / (one + small);
}

/// The sigmoid, and its derivative.
template <class V>
KERNELGATE_LANEWISE Pair<V> sigmoid_with_slope(const V& x) {
  const V one = constant<V>(1);
  const V small = exp_of_minus(magnitude(x));
  const V greater = one / (one + small);
  const V lesser = small * greater;
  return {if_negative(x, lesser, greater), lesser * greater};
}

template <class V>
KERNELGATE_LANEWISE V silu_of(const V& x) {
  return x * sigmoid(x);
}

template <class V>
KERNELGATE_LANEWISE Pair<V> silu_with_slope(const V& x) {
  const Pair<V> open = sigmoid_with_slope(x);
  return {x * open.first, fused(x, open.second, open.first)};
}

/// 1/√(2π).
inline constexpr double kPeakDensity = 0x1.9884533d43651p-2;
/// GELU's approximation of Φ(x) is the sigmoid of kGeluLinear·x + kGeluCubic·x³.
inline constexpr double kGeluLinear = 4 * kPeakDensity;
inline constexpr double kGeluCubic = 0.044715 * kGeluLinear;

template <bool kApproximate, class V>
KERNELGATE_LANEWISE V gelu_of(const V& x) {
  if constexpr (kApproximate) {
    return x * sigmoid(x * horner(x * x, 1, kGeluLinear, kGeluCubic));
  } else {
    return x * normal_at(x).distribution;
  }
}

template <bool kApproximate, class V>
KERNELGATE_LANEWISE V gelu_slope(const V& x) {
  if constexpr (kApproximate) {
    // Past this the sigmoid's slope is 0 in any type, and must not meet an infinity.
    const V square = at_most(x * x, constant<V>(1e4));
    const Pair<V> gate = sigmoid_with_slope(x * horner(square, 1, kGeluLinear, kGeluCubic));
    return fused(x * gate.second, horner(square, 1, kGeluLinear, 3 * kGeluCubic), gate.first);
  } else {
    const Normal<V> normal = normal_at(x);
    return fused(x * constant<V>(kPeakDensity), normal.bell, normal.distribution);
  }
}

/// `sum` is the row's Σ y·dy, or Σ dy for the logarithm.
template <bool kLog, class V>
KERNELGATE_LANEWISE V softmax_gradient(const V& y, const V& dy, const V& sum) {
  if constexpr (kLog) {
    const V zero = constant<V>(0);
    return fused(exp_of_minus_any(zero - y), zero - sum, dy);
  } else {
    return (dy - sum) * y;
  }
}
