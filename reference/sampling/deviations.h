#pragma once

#include <array>
#include <cmath>
#include <limits>

namespace kernelgate::reference {

/// How far an element lies from its exact value in each of several runs of the reference.
///
/// Run 0 has the errors that do not average out: it really rounds to 16 bits, and its sums drift.
/// The others are the *noisy runs*, in which each rounding is a random number. If any is not
/// finite, nothing is known of the element.
struct Deviations {
  static constexpr int kRuns = 16;
  static constexpr int kNoisyRuns = kRuns - 1;

  /// at(run) for each run.
  template <class At>
  static Deviations from(const At& at) {
    Deviations made;
#pragma omp simd
    for (int run = 0; run < kRuns; ++run) {
      made.runs[run] = static_cast<float>(at(run));
    }
    return made;
  }
  static Deviations unknown() {
    return from([](int /*run*/) { return std::numeric_limits<float>::quiet_NaN(); });
  }

  float operator[](int run) const { return runs[run]; }
  float& operator[](int run) { return runs[run]; }

  Deviations operator+(const Deviations& other) const {
    return from([&](int run) { return runs[run] + other[run]; });
  }
  Deviations operator-(const Deviations& other) const {
    return from([&](int run) { return runs[run] - other[run]; });
  }
  Deviations operator*(const Deviations& other) const {
    return from([&](int run) { return runs[run] * other[run]; });
  }
  Deviations operator*(double factor) const {
    return from([&, by = static_cast<float>(factor)](int run) { return runs[run] * by; });
  }
  Deviations& operator+=(const Deviations& other) { return *this = *this + other; }

  /// The same noisy runs, beside another run 0. A store to that lane alone would stall the next
  /// load.
  Deviations with_first(double first) const {
    return from([&, value = static_cast<float>(first)](int run) {
      const float noisy = runs[run];
      return run == 0 ? value : noisy;
    });
  }

  double sum_of_squares() const {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int run = 0; run < kRuns; ++run) {
      sum += static_cast<double>(runs[run]) * runs[run];
    }
    return sum;
  }
  double root_mean_square() const { return std::sqrt(sum_of_squares() / kRuns); }

  std::array<float, kRuns> runs;
};

}  // namespace kernelgate::reference
