#pragma once

#include <map>
#include <string>
#include <string_view>

#include "verify/model/operator.h"
#include "verify/sweep/patterns.h"

namespace kernelgate::verify {

/// `name=value` sets an attribute or a scalar input; a bare name, whose value is empty, is a
/// switch.
using CaseOptions = std::map<std::string, std::string, std::less<>>;

/// Reads options joined by slashes into `options`, replacing any of the same name.
void add_options(CaseOptions& options, std::string_view text);

/// A generated case. With a seed, it fixes every bit of the inputs.
struct Case {
  const Operator* op;
  DType dtype;
  /// The operator's Dimensions say what it means.
  Shape shape;
  const Pattern* data;
  CaseOptions options = {};
  /// How it came into a sweep, as in reports::Subject. Neither is in its id.
  int edition = 1;
  bool is_seeded = false;

  const Schema& schema() const { return *op->schema; }
  /// `layer_norm/f32/64x33/normal`: the part of the id that the random numbers depend on.
  std::string stem() const;
  /// The stem, then the options: `layer_norm/f32/64x33/normal/epsilon=0/in_place`.
  std::string id() const;
};

/// The case that an id spells out, whether or not a sweep holds it. Throws Error.
Case parse_case(const Operators& operators, std::string_view id);

}  // namespace kernelgate::verify
