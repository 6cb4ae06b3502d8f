#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace kernelgate::bench {

/// Makes one call, and returns the seconds that it took.
using Timer = std::function<double()>;
using Samples = std::vector<double>;

enum class Order : std::uint8_t {
  rotating,
  /// Each full turn starts with a contender drawn afresh, so no rhythm of the machine's, such as
  /// the scheduler's, can keep falling on the same one.
  drawn
};

/// Each iteration of one Google Benchmark calls every contender once, in rotating
/// order, so that sample i of each saw the same machine. It stops after about `seconds`.
std::vector<Samples> sample_interleaved(const std::string& name, std::span<const Timer> contenders,
                                        double seconds, Order order = Order::rotating);

/// The median of a[i] / b[i].
double median_ratio(const Samples& a, const Samples& b);

}  // namespace kernelgate::bench
