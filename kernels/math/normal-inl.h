// The distribution function of a standard normal, Φ(x) = erfc(−x/√2) / 2. Its tail Φ(−|x|)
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
    // From here on the bell is 0.
    const V a = at_most(magnitude(x), constant<V>(40));
    const V bell = exp_of_minus(constant<V>(0.5) * a * a);
    const V inverse = constant<V>(1) / (a + constant<V>(5));
    // A Chebyshev fit in t = (a − 5) / (a + 5), within 0.2 roundings. Its even and odd terms are
    // two chains, which overlap.
    const V t = fused(constant<V>(-10), inverse, constant<V>(1));
    const V even =
        horner(t * t, 1, 0x1.89d3abe1f95aep-1, 0x1.fb31653876f92p-2, 0x1.51f6329f0171ep-3,
               0x1.54b4d4f4c511ep-6, -0x1.a25037dc79cd0p-11, -0x1.f2145fdfd5bd4p-15,
               0x1.17dd09c920f56p-16, -0x1.73ab1fe49c4b4p-19, 0x1.d0e9a77b4fdcep-22,
               -0x1.1ad198b314e3cp-24, 0x1.0771b8d6722dfp-27, -0x1.8d6f2393e8a27p-33);
    const V odd = horner(t * t, 1, -0x1.54ad03f27ca17p-1, -0x1.410ed5f875a85p-2,
                         -0x1.1b1c254c99e8bp-4, -0x1.88590eab49716p-9, 0x1.1daf1d4fc84f5p-11,
                         -0x1.a170d25216a98p-15, 0x1.0b26d911af570p-18, -0x1.6953c53876a56p-22,
                         0x1.6990eb9e16b58p-25, -0x1.3a33e415385dap-27, 0x1.d04c406715840p-30);
    const V tail = bell * (fused(odd, t, even) * inverse);
    return {if_negative(x, tail, constant<V>(1) - tail), bell};
  }
}
