// A core's vector unit: 16 lanes of f32, each operation rounded once as IEEE 754 says.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>

namespace kernelgate::xpu {

inline constexpr int kLanes = 16;

/// A truth value for each lane.
using Mask = std::array<bool, kLanes>;

class Vector {
 public:
  /// The same value in every lane.
  Vector(float value = 0) { lanes_.fill(value); }
  Vector(double value) = delete;

  /// The scalar unit can read and write single lanes.
  float operator[](int lane) const { return lanes_[lane]; }
  float& operator[](int lane) { return lanes_[lane]; }

  friend Vector operator+(const Vector& a, const Vector& b) { return apply(std::plus(), a, b); }
  friend Vector operator-(const Vector& a, const Vector& b) { return apply(std::minus(), a, b); }
  friend Vector operator*(const Vector& a, const Vector& b) {
    return apply(std::multiplies(), a, b);
  }
  friend Vector operator/(const Vector& a, const Vector& b) { return apply(std::divides(), a, b); }

  friend Vector fma(const Vector& a, const Vector& b, const Vector& c) {
    return apply([](float x, float y, float z) { return std::fma(x, y, z); }, a, b, c);
  }
  friend Vector sqrt(const Vector& a) {
    return apply([](float x) { return std::sqrt(x); }, a);
  }
  friend Vector abs(const Vector& a) {
    return apply([](float x) { return std::abs(x); }, a);
  }
  /// Takes each lane as 32 bits.
  friend Vector shift_bits_left(const Vector& a, int bits) {
    return apply(
        [bits](float x) { return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) << bits); },
        a);
  }

  /// A NaN in `b` is ignored.
  friend Vector max(const Vector& a, const Vector& b) {
    return apply([](float x, float y) { return y > x ? y : x; }, a, b);
  }
  friend Vector select(const Mask& mask, const Vector& if_set, const Vector& if_clear) {
    return apply([](bool set, float x, float y) { return set ? x : y; }, mask, if_set, if_clear);
  }

  friend Mask operator<(const Vector& a, const Vector& b) {
    Mask mask;
    std::ranges::transform(a.lanes_, b.lanes_, mask.begin(), std::less());
    return mask;
  }

 private:
  template <class Function, class... Operands>
  static Vector apply(const Function& function, const Operands&... operands) {
    Vector result;
    for (int lane = 0; lane < kLanes; ++lane) {
      result[lane] = function(operands[lane]...);
    }
    return result;
  }

  std::array<float, kLanes> lanes_;
};

/// function(lane), rounded to f32, worked out by the scalar unit.
template <class Function>
Vector by_lane(const Function& function) {
  Vector values;
  for (int lane = 0; lane < kLanes; ++lane) {
    values[lane] = static_cast<float>(function(lane));
  }
  return values;
}

inline Mask is_finite(const Vector& values) {
  return abs(values) < std::numeric_limits<float>::infinity();
}

inline bool all(const Mask& mask) {
  return std::ranges::all_of(mask, std::identity());
}

/// The place of a vector in a buffer, and how many of its lanes are in use.
struct At {
  int index;
  int count;

  /// `values`, with `padding` in the other lanes.
  Vector keep(Vector values, float padding = 0) const {
    for (int lane = count; lane < kLanes; ++lane) {
      values[lane] = padding;
    }
    return values;
  }
};

/// Calls visit(at) for each vector of `count` elements.
template <class Visit>
void for_each_vector(int count, const Visit& visit) {
  for (int index = 0; index < count; index += kLanes) {
    visit(At{index, std::min(kLanes, count - index)});
  }
}

}  // namespace kernelgate::xpu
