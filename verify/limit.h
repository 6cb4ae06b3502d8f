// The error limit for one element. docs/accuracy.md states and derives it.
#pragma once

#include <cstdint>
#include <string_view>

#include "reference/reference.h"

namespace kernelgate::verify {

using reference::Extended;

enum class Level : std::uint8_t { strict, standard };

constexpr std::string_view name_of(Level level) {
  return level == Level::strict ? "strict" : "standard";
}

struct Deviation {
  /// |y − r| and its limit. A wrong NaN or infinity is infinitely far off.
  Extended error = 0;
  Extended limit = 0;
  Extended ulp = 1;
  /// What one unit of K adds to the limit, or 0 where K plays no part.
  Extended per_k = 0;

  bool passes() const { return error <= limit; }
};

/// The limit for one output tensor at one level.
class Limit {
 public:
  Limit(const reference::OutputLimit& limit, DType output, DType storage, Level level);

  reference::Rule rule(const reference::Allowance& allowance) const {
    return level_ == Level::strict ? allowance.strict : allowance.standard;
  }

  Deviation measure(Extended got, Extended expected, const reference::Allowance& allowance) const;

 private:
  Deviation within_limit(Extended got, Extended expected,
                         const reference::Allowance& allowance) const;
  Deviation exactly(Extended got, Extended expected) const;

  /// Null for an integer output.
  const reference::Format* format_;
  Level level_;
  Extended k_;
  Extended roundoff_;
  Extended smallest_;
  /// The relative and the absolute error of the roundings to T that the level allows.
  Extended storage_roundoff_ = 0;
  Extended storage_smallest_ = 0;
};

}  // namespace kernelgate::verify
