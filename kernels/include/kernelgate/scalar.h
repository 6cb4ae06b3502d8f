#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

namespace kernelgate {

/// An attribute's value: a double, or a 64-bit integer that never passes through one.
class Scalar {
 public:
  constexpr Scalar() = default;
  constexpr Scalar(double value) : value_(value) {}
  /// An unsigned value of 2^63 or more keeps its bits, as a seed needs.
  template <std::integral Integer>
  constexpr Scalar(Integer value) : value_(static_cast<std::int64_t>(value)) {}

  constexpr bool is_integer() const { return value_.index() == 0; }

  /// The value converted once, as static_cast would. It must be within the range of `Number`.
  template <class Number>
  constexpr Number as() const {
    if (is_integer()) return static_cast<Number>(std::get<std::int64_t>(value_));
    return static_cast<Number>(std::get<double>(value_));
  }

  bool operator==(const Scalar&) const = default;

 private:
  std::variant<std::int64_t, double> value_;
};

}  // namespace kernelgate
