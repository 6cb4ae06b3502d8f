// What a reference says about each output element. docs/accuracy.md explains the terms.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "reference/numbers/precise.h"

namespace kernelgate::reference {

enum class Rule : std::uint8_t {
  within_limit,
  exact,        ///< The correctly rounded value, and no other.
  not_finite,   ///< NaN or either infinity.
  advisory,     ///< Held to the limit, but a miss is reported and does not fail.
  unspecified,  ///< Anything.
  unknown,      ///< Any finite value. Another is advisory, unless the value itself is not finite.
  advisory_not_finite,  ///< NaN or either infinity, but a miss is reported and does not fail.
};

constexpr bool is_advisory(Rule rule) {
  return rule == Rule::advisory || rule == Rule::unknown || rule == Rule::advisory_not_finite;
}

/// The errors that a graph allows an element before its last rounding.
template <class Number>
struct DerivedErrors {
  Number strict = 0;
  Number standard = 0;
  /// What `standard` holds the root mean square of the errors to.
  Number typical = 0;
};

template <class Number>
struct Allowance {
  /// m: the size of the terms that make the value.
  Number magnitude = 0;
  /// What `standard` adds to K·m for long sums and a large mean.
  Number slack = 0;
  Rule strict = Rule::within_limit;
  Rule standard = Rule::within_limit;
  /// Another value that `standard` accepts.
  std::optional<Number> convention = {};
  /// Whether `standard` only advises against a value that is not finite. A kernel that masks by
  /// multiplying spreads an input's NaN or infinity to more elements than the reference does.
  bool may_spread = false;
  /// If present, it takes the place of K·m and the slack.
  std::optional<DerivedErrors<Number>> derived = {};
};

template <class Number>
constexpr Allowance<Number> exact(std::optional<Number> convention = {}) {
  return {.strict = Rule::exact, .standard = Rule::exact, .convention = convention};
}

constexpr Rule advisory_if(bool condition) {
  return condition ? Rule::advisory : Rule::within_limit;
}

/// Takes one output's elements, in order.
class Expected {
 public:
  virtual ~Expected() = default;

  virtual void add(double value, const Allowance<double>& allowance) = 0;
  virtual void add(Extended value, const Allowance<Extended>& allowance) = 0;
  void add(const Precise& value, const Allowance<Extended>& allowance) {
    add(to_extended(value), allowance);
  }

  /// Says that the elements are independent, and each is 1 with this chance and otherwise 0.
  virtual void drawn_with_chance(double /*chance*/) {}
};

/// Takes all of a call's outputs.
class Expectations {
 public:
  virtual ~Expectations() = default;
  /// An output that the call leaves out is accepted and ignored.
  virtual Expected& output(std::string_view name, std::size_t member) = 0;
  Expected& output(std::string_view name) { return output(name, 0); }
  /// Whether the inputs are independent and of mean zero, so that rounding errors are too.
  virtual bool is_data_random() const { return false; }
  /// Whether an input is not dense, so that PyTorch may take another path through the reference.
  virtual bool has_views() const { return false; }
  /// A graph is evaluated once for each level that is needed, and gives one level's errors for both
  /// if only that is.
  virtual bool needs_strict() const { return true; }
  virtual bool needs_standard() const { return true; }
};

}  // namespace kernelgate::reference
