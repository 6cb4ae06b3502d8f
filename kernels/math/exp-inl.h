// exp(−a) = 2^n·exp(−r), where r = a + n·ln 2 is at most ln(2)/2 in size. Subnormal results are
// kept.
//
// The limit is 5 roundings. Over every f32 the worst is 1.3.

template <class V>
inline constexpr bool kIsSingle = sizeof(Lane<V>) == sizeof(float);

template <class V>
inline constexpr double kExponentBias = kIsSingle<V> ? 127 : 1023;

/// Adding it rounds a value to an integer n, of which as_exponent then makes 2^n.
template <class V>
inline constexpr double kRounder = (kIsSingle<V> ? 0x1.8p23 : 0x1.8p52) + kExponentBias<V>;

/// A small result is made as 2^(n + 64) times 2^-64 of the rest, so that neither is subnormal.
inline constexpr double kRaisedBy = 64;
inline constexpr double kLowered = 0x1p-64;

inline constexpr double kLn2 = 0x1.62e42fefa39efp-1;

/// Two factors of unit·exp(−a)·2^k, where `rounder` is kRounder + k.
template <class V>
KERNELGATE_LANEWISE Pair<V> factors_of_exp(const V& unbounded, const V& rounder, double unit) {
  // Here the power's bits are all zero. So −∞ gives 0 without an underflow, which is slow on a CPU.
  const V a = at_most(unbounded, constant<V>((kExponentBias<V> + kRaisedBy) * kLn2));
  const V rounded = fused(a, constant<V>(-1 / kLn2), rounder);
  const V n = rounded - rounder;
  const V rest_of_ln2 = constant<V>(kIsSingle<V> ? -0x1.05c610p-29 : 0x1.abc9e3b39803fp-56);
  const V r = fused(n, rest_of_ln2, fused(n, constant<V>(kLn2), a));
  if constexpr (kIsSingle<V>) {
    // A minimax fit, within 0.06 roundings.
    return {horner(r, unit, 1, -1, 0x1.fffffcp-2, -0x1.555492p-3, 0x1.5558aap-5, -0x1.12396cp-7,
                   0x1.6a5230p-10),
            as_exponent(rounded)};
  } else {
    return {horner(r, unit, 1, -1, 1. / 2, -1. / 6, 1. / 24, -1. / 120, 1. / 720, -1. / 5040,
                   1. / 40320, -1. / 362880, 1. / 3628800, -1. / 39916800, 1. / 479001600,
                   -1. / 6227020800),
            as_exponent(rounded)};
  }
}

/// For a ≥ 0, or NaN.
template <class V>
KERNELGATE_LANEWISE V exp_of_minus(const V& a) {
  const Pair<V> factors = factors_of_exp(a, constant<V>(kRounder<V> + kRaisedBy), kLowered);
  return factors.first * factors.second;
}

/// For any a. A large result is made as 2^(n − 1) times twice the rest.
template <class V>
KERNELGATE_LANEWISE V exp_of_minus_any(const V& a) {
  const Pair<V> factors = factors_of_exp(
      at_least(a, constant<V>(kIsSingle<V> ? -89 : -710)),
      if_negative(a, constant<V>(kRounder<V> - 1), constant<V>(kRounder<V> + kRaisedBy)), 1);
  return factors.first * if_negative(a, constant<V>(2), constant<V>(kLowered)) * factors.second;
}
