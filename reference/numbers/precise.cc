#include "reference/numbers/precise.h"

#include "reference/numbers/precise_boost.h"

namespace kernelgate::reference {

Precise::Precise(const Boost& number) : bytes_() {
  std::memcpy(bytes_.data(), static_cast<const void*>(&number.number), sizeof(Number));
}

Precise::Precise(Extended value) : Precise(Boost{Number(value)}) {}

Precise operator+(const Precise& a, const Precise& b) {
  return Precise(Precise::Boost{Precise::Boost::of(a) + Precise::Boost::of(b)});
}

Precise operator-(const Precise& a, const Precise& b) {
  return Precise(Precise::Boost{Precise::Boost::of(a) - Precise::Boost::of(b)});
}

Precise operator*(const Precise& a, const Precise& b) {
  return Precise(Precise::Boost{Precise::Boost::of(a) * Precise::Boost::of(b)});
}

Precise operator/(const Precise& a, const Precise& b) {
  return Precise(Precise::Boost{Precise::Boost::of(a) / Precise::Boost::of(b)});
}

Precise square_root(const Precise& value) {
  // Boost's own root goes a bit at a time. Two of Newton's steps take 64 right bits past 168.
  const Extended start = std::sqrt(to_extended(value));
  if (!std::isnormal(start)) return start;
  const Number square = Precise::Boost::of(value);
  Number root(start);
  for (int step = 0; step < 2; ++step) {
    root = ldexp(root + square / root, -1);
  }
  return Precise(Precise::Boost{root});
}

std::partial_ordering operator<=>(const Precise& a, const Precise& b) {
  const Number left = Precise::Boost::of(a);
  const Number right = Precise::Boost::of(b);
  if (isnan(left) || isnan(right)) return std::partial_ordering::unordered;
  return left.compare(right) <=> 0;
}

Extended to_extended(const Precise& value) {
  const Number number = Precise::Boost::of(value);
  if (isnan(number)) return std::numeric_limits<Extended>::quiet_NaN();
  const Extended sign = signbit(number) != 0 ? -1 : 1;
  if (isinf(number)) return sign * std::numeric_limits<Extended>::infinity();
  if (number.is_zero()) return sign * 0;
  constexpr unsigned kDropped = std::numeric_limits<Number>::digits - 64;
  const auto& significand = number.backend().bits();
  const boost::multiprecision::number<std::remove_cvref_t<decltype(significand)>> bits(significand);
  const std::uint64_t sticky = lsb(bits) < kDropped ? 1 : 0;
  const auto top = static_cast<std::uint64_t>(bits >> kDropped) | sticky;
  return sign * std::ldexp(static_cast<Extended>(top), number.backend().exponent() - 63);
}

}  // namespace kernelgate::reference
