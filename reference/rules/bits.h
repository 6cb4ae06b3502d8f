// The error rules of bit patterns. A pattern is an integer, and has an error as any value does.
#pragma once

#include "reference/numbers/encoding.h"
#include "reference/rules/arithmetic.h"

namespace kernelgate::reference {

/// The bits of `x` once it is rounded to a type of up to 32 bits, as a signed integer of that size.
inline double bit_pattern(double x, DType dtype) {
  const double rounded = format_of<double>(dtype).round(x);
  if (!is_encoded(dtype)) return std::bit_cast<std::int32_t>(static_cast<float>(rounded));
  const unsigned bits = encoding_of(dtype).encode(rounded);
  return size_of(dtype) == 1 ? static_cast<std::int8_t>(bits) : static_cast<std::int16_t>(bits);
}

/// The reverse, from the low bits of a signed or an unsigned integer.
inline double value_of_pattern(double pattern, DType dtype) {
  if (!(std::abs(pattern) < 0x1p53)) return std::numeric_limits<double>::quiet_NaN();
  const auto bits = static_cast<std::uint32_t>(std::llround(pattern));
  if (!is_encoded(dtype)) return std::bit_cast<float>(bits);
  return encoding_of(dtype).decode(bits % (1U << (8 * size_of(dtype))));
}

/// take(x), for a function that is monotonic on either side of zero.
template <class Real, class Take>
Bounded<Real> recoded(const Bounded<Real>& x, const Take& take) {
  using Number = Magnitude<Real>;
  const auto near = static_cast<double>(x.near());
  const auto error = static_cast<double>(x.error());
  const double value = take(near);
  if (error == 0) return {Number(value), 0, x.passes_edge()};
  const double below = std::abs(take(near - error) - value);
  const double above = std::abs(take(near + error) - value);
  const bool is_known = error < std::abs(near) && std::isfinite(below + above);
  return {Number(value), is_known ? std::max(below, above) : x.kUnknown, x.passes_edge()};
}

/// A NaN may have any of several patterns.
template <class Real>
Bounded<Real> bits_of(const Bounded<Real>& x, DType dtype) {
  const Bounded<Real> bits = recoded(x, [dtype](double at) { return bit_pattern(at, dtype); });
  return std::isnan(x.near()) ? Bounded<Real>(bits.value, x.kUnknown) : bits;
}

template <class Real>
Bounded<Real> from_bits(const Bounded<Real>& bits, DType dtype) {
  const auto take = [dtype](double at) { return value_of_pattern(at, dtype); };
  const Bounded<Real> x = recoded(bits, take);
  const auto near = static_cast<double>(bits.near());
  const auto error = static_cast<double>(bits.error());
  const bool keeps_sign = std::signbit(take(near - error)) == std::signbit(take(near + error));
  return keeps_sign ? x : Bounded<Real>(x.value, x.kUnknown, true);
}

/// a & b. The bits above the highest that an error may change are still known.
template <class Value>
Value common_bits(const Value& a, const Value& b) {
  using Number = decltype(a.error());
  if (!(a.size() + a.error() < 0x1p63 && b.size() + b.error() < 0x1p63))
    return {Number(0), Value::kUnknown};
  const auto bits = [](Number x) { return static_cast<std::int64_t>(x); };
  const auto unsure = [&](const Value& x) {
    const auto differing =
        static_cast<std::uint64_t>(bits(x.near() - x.error()) ^ bits(x.near() + x.error()));
    return differing == 0 ? 0 : ~std::uint64_t{0} >> std::countl_zero(differing);
  };
  const auto left = static_cast<std::uint64_t>(bits(a.near()));
  const auto right = static_cast<std::uint64_t>(bits(b.near()));
  const std::uint64_t open = (unsure(a) | unsure(b)) & (left | unsure(a)) & (right | unsure(b));
  const std::uint64_t both = left & right;
  auto error = static_cast<Number>(std::max(both & open, ~both & open));
  // A mask that keeps every unsure bit only subtracts a constant.
  if (open == (unsure(a) | unsure(b)) && (a.error() == 0 || b.error() == 0))
    error = a.error() + b.error();
  return {static_cast<Number>(static_cast<std::int64_t>(both)), error,
          a.passes_edge() || b.passes_edge()};
}

}  // namespace kernelgate::reference
