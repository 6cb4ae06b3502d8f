// Long sums without f64. Each lane carries its rounding errors, so that the length adds nothing,
// and terms are scaled by a power of two, so that neither they nor their squares leave f32's range.
#pragma once

#include "kernels/core/wide_float.h"
#include "kernels/xpu/driver.h"

namespace kernelgate::xpu {

/// For the few scalars of a tile or a row.
using Wide = WideFloat<float>;

/// Exact below 2^48.
inline Wide wide_count(std::int64_t count) {
  const auto high = static_cast<float>(count);
  return Wide({high, static_cast<float>(count - static_cast<std::int64_t>(high))});
}

/// A sum in each lane, to about 46 bits. `high` is the f32 nearest to it.
struct LaneSums {
  Vector high;
  Vector low;

  void add(const Vector& term) {
    const Compensated<Vector> sum = two_sum(high, term);
    const Vector rest = select(is_finite(sum.high), low + sum.low, 0.0F);
    high = sum.high + rest;
    low = rest - (high - sum.high);
  }

  /// The sum of all lanes.
  Compensated<float> compensated() const {
    Compensated<float> sum;
    for (int lane = 0; lane < kLanes; ++lane) {
      sum = sum + Compensated<float>{high[lane], low[lane]};
    }
    return sum;
  }

  /// That, times 2^exponent.
  Wide total(int exponent = 0) const { return Wide(compensated(), exponent); }
};

/// The power of two that brings some values below 4 in size, and the largest above 2^-24.
struct Scaling {
  /// The least, so that the larger of two serves both.
  int exponent = -126;

  template <class T>
  static Scaling of(const Local<T>& values, int count) {
    Vector largest;
    for_each_vector(count, [&](At at) { largest = max(largest, abs(values.load(at))); });
    float top = std::numeric_limits<float>::min();
    for (int lane = 0; lane < kLanes; ++lane) {
      top = std::max(top, largest[lane]);
    }
    return {std::ilogb(std::min(top, 0x1p126F))};
  }

  float factor() const { return std::ldexp(1.0F, -exponent); }
  Wide inverse() const { return Wide({1, 0}, exponent); }
};

/// A term meets one rounding.
template <class T>
Wide sum_of_squares(const Local<T>& values, int count) {
  const Scaling scaling = Scaling::of(values, count);
  const Vector factor = scaling.factor();
  LaneSums sums;
  for_each_vector(count, [&](At at) {
    const Vector scaled = values.load(at) * factor;
    sums.add(scaled * scaled);
  });
  return sums.total(2 * scaling.exponent);
}

/// The shared memory, from its start, that sum_in_team takes for each core.
inline constexpr int kTeamSumBytes = 2 * sizeof(Pair<Wide>);

/// Adds up `value` over each run of `size` cores. Every core of the cluster must call it, and gets
/// its team's sum.
template <class Value>
Value sum_in_team(Core& core, Value value, int size) {
  static_assert(2 * sizeof(Value) <= kTeamSumBytes);
  if (size == 1) return value;
  // Terms and sums have places of their own, so the next call cannot overwrite what is still read.
  const auto term_of = [](int index) { return Shared<Value>{Address{kTeamSumBytes} * index}; };
  const int leader = core.index() / size * size;
  const Shared<Value> sum{term_of(leader).address + kTeamSumBytes / 2};
  put(core, term_of(core.index()), value);
  core.barrier();
  if (core.index() == leader) {
    for (int member = 1; member < size; ++member) {
      value = value + fetch(core, term_of(leader + member));
    }
    put(core, sum, value);
  }
  core.barrier();
  return fetch(core, sum);
}

/// A sum over a whole launch, which leaves one partial sum for each cluster for a later launch.
template <class Value>
struct LaunchSum {
  Grid grid;
  Global<Value> partials;

  static LaunchSum over(Driver& driver, const Grid& grid) {
    return {{grid.clusters, grid.cores, grid.cores * kTeamSumBytes},
            driver.scratch<Value>(grid.clusters)};
  }

  /// Every core must call it.
  void add(Core& core, const Value& value) const {
    const Value sum = sum_in_team(core, value, grid.cores);
    if (core.index() == 0) put(core, partials + core.cluster(), sum);
  }

  Value total(Core& core) const {
    Value sum{};
    for (int cluster = 0; cluster < grid.clusters; ++cluster) {
      sum = sum + fetch(core, partials + cluster);
    }
    return sum;
  }
};

}  // namespace kernelgate::xpu
