// Holds an output of a deep reference to the errors that its noisy runs have.
#pragma once

#include "kernelgate/tensor.h"
#include "reports/model/results.h"
#include "verify/judge/error_grid.h"

namespace kernelgate::verify {

/// The groups of a grid that fail, beside the others.
struct GridVerdict {
  /// The largest share of a limit that a group uses.
  double used = 0;
  /// The box around those that fail, and how many of its elements they hold.
  reference::Region box = {};
  std::int64_t wrong_elements = 0;
  ErrorGroup wrong = {};
  /// Whether the others pass even when they are taken together.
  bool is_confined = false;
  bool has_wrong_slope = false;
};

class SampledLimit {
 public:
  /// `storage` is the type T of the call. The output has elements.
  SampledLimit(const TensorType& output, DType storage);

  /// Adds an element, whose last rounding is off by at most `rounding`. Returns its expected error,
  /// which is not finite if nothing is known of it.
  double add(std::int64_t index, double got, double value, double rounding,
             const Deviations& deviations);
  /// The limit of one element, in expected errors.
  double element_limit() const { return element_limit_; }

  struct Findings {
    /// The largest share of a limit that any group uses.
    double used = 0;
    /// The smallest relative error, common to all elements, that is sure to fail.
    double sensitivity = std::numeric_limits<double>::infinity();
    /// If a group fails: how large the errors are, where, and what they look like.
    std::string description = {};
  };
  Findings conclude() const;
  /// The rows of an ErrorMap.
  std::vector<std::string> map() const;

 private:
  GridVerdict judge(const ErrorGrid& grid) const;
  /// How far off a factor may be that all of a block's elements share.
  double common_factor(const ErrorGrid& grid) const;

  /// It has at least two axes.
  Extents whole_;
  double roundoff_;
  double element_limit_;
  ErrorGrid rows_;
  ErrorGrid columns_;
  ErrorGrid tiles_;
  /// Each element's error over its expected one.
  std::vector<float> errors_;
};

}  // namespace kernelgate::verify
