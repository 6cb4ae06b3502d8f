#pragma once

#include <limits>
#include <string>

#include "reference/numbers/formats.h"

namespace kernelgate::verify {

/// What an output's wrong elements have in common, which often names the fault.
class MissPattern {
 public:
  void add(const Tensor& output, std::int64_t index, reference::Extended expected);

  /// How they are wrong, then where they lie: `unwritten, tail only`. So many of the output's
  /// elements were judged.
  std::string describe(const Shape& shape, std::int64_t judged) const;

 private:
  std::string_view manner() const;
  std::string_view place(const Shape& shape) const;

  std::int64_t count_ = 0;
  std::int64_t first_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_ = 0;
  std::int64_t first_column_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_column_ = 0;
  /// How many are so.
  bool is_poison_a_usual_nan_ = false;
  std::int64_t unwritten_ = 0;
  std::int64_t not_finite_ = 0;
  std::int64_t zero_ = 0;
  std::int64_t flushed_ = 0;
  std::int64_t inward_ = 0;
  std::int64_t outward_ = 0;
  std::int64_t low_ = 0;
  std::int64_t high_ = 0;
};

}  // namespace kernelgate::verify
