// The distribution function of a standard normal, Φ(x) = erfc(−x/√2) / 2. In f32 its tail Φ(−|x|)
// is exp(−x²/2) times a ratio of polynomials, so nothing cancels.
//
// The limit is 11 roundings, and for x < 0 another 2·x², by which the rounding of x/√2 is
// magnified. Over every f32 the worst share of that limit is 0.59.

template <class V>
struct Normal {
  V distribution;
  /// exp(−x²/2), which is √(2π) times the density.
  V bell;
};

template <class V>
KERNELGATE_LANEWISE Normal<V> normal_at(const V& x) {
  if constexpr (kIsSingle<V>) {
    // From here on the power's bits are all zero.
    const V a = at_most(magnitude(x), constant<V>(16.27));
    // The bell is 2^(slope·a), a product that is never rounded.
    const V slope = a * constant<V>(-0.5 / kLn2);
    const V rounder = constant<V>(kRounder<V> + kRaisedBy);
    const V rounded = fused(slope, a, rounder);
    // Minimax fits: 2^f within 1.6 roundings, and the ratio within 1.8·(1 + a²/4).
    const V bell = horner(fused(slope, a, rounder - rounded), kLowered, 1, 0x1.62e42ap-1,
                          0x1.ebf9c2p-3, 0x1.c6b6dap-5, 0x1.3ce8b2p-7, 0x1.5bd978p-10) *
                   as_exponent(rounded);
    const V tail =
        bell * (horner(a, 1, 0.5, 0x1.615090p-2, 0x1.c1d93ep-4, 0x1.e3904cp-7) /
                horner(a, 1, 1, 0x1.7cea36p+0, 0x1.d055f2p-1, 0x1.198a02p-2, 0x1.2f1cc6p-5));
    return {if_negative(x, tail, constant<V>(1) - tail), bell};
  } else {
    return {constant<V>(0.5) * library_erfc(x * constant<V>(-0x1.6a09e667f3bcdp-1)),
            exp_of_minus(constant<V>(0.5) * x * x)};
  }
}
