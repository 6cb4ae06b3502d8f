#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace kernelgate::bench {

/// Makes one call, and returns the seconds that it took.
using Timer = std::function<double()>;
using Samples = std::vector<double>;

/// The one sampler. Each iteration of one Google Benchmark calls every contender once, in rotating
/// order, so that sample i of each saw the same machine. It stops after about `seconds`.
std::vector<Samples> sample_interleaved(const std::string& name, std::span<const Timer> contenders,
                                        double seconds);

double median(Samples samples);
/// The median of a[i] / b[i].
double median_ratio(const Samples& a, const Samples& b);

}  // namespace kernelgate::bench
