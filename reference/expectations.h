// What a reference says about each output element. docs/accuracy.md explains the terms.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "reference/numbers/precise.h"

namespace kernelgate::reference {

struct Deviations;
struct Region;
struct Tiling;
template <class Real>
class Bounded;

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

/// All that the judge knows of one element.
template <class Number>
struct Expectation {
  struct AtLevel {
    Rule rule = Rule::within_limit;
    /// The error that is allowed before the last rounding.
    Number error = 0;
  };

  Number value = 0;
  AtLevel strict = {};
  AtLevel standard = {};
  /// What `standard` holds the root mean square of the errors to.
  Number typical = 0;
  /// The size of the terms that make the value.
  Number magnitude = 0;
  /// What one unit of K adds to the errors, or 0 if they do not come from a K.
  Number per_k = 0;
  /// Another value that `standard` accepts.
  std::optional<Number> convention = {};
  /// Whether `standard` only advises against a value that is not finite. A kernel that masks by
  /// multiplying spreads an input's NaN or infinity to more elements than the reference does.
  bool may_spread = false;
  /// Its errors in the noisy runs, if the reference is deep. They last only as long as the call
  /// that is given them.
  const Deviations* deviations = nullptr;
};

/// A few neighbouring elements of a graph's output, with their errors at each bound.
struct ExpectedBlock {
  static constexpr std::int64_t kMostElements = 256;

  /// The row-major index of the first.
  std::int64_t first;
  std::int64_t count;
  const Bounded<double>* strict;
  const Bounded<double>* standard;
  const Bounded<double>* typical;
};

/// Chooses the cells of a large output that are evaluated exactly.
class Screen {
 public:
  virtual ~Screen() = default;

  /// Takes a region's estimates, in row-major order and on any thread.
  virtual void add(const Region& region, const double* estimates) = 0;
  /// Once it has all of those, and the exact elements of the cells that it has chosen so far, it
  /// gives more cells until there are none.
  virtual std::vector<std::int64_t> next_cells() = 0;
};

/// Takes each element of one output once, by its row-major index and in any order.
class Expected {
 public:
  virtual ~Expected() = default;

  virtual void add(std::int64_t index, const Expectation<double>& expectation) = 0;
  virtual void add(std::int64_t index, const Expectation<Extended>& expectation) = 0;

  /// Takes those of a block that it can deal with together, and clears their flags. The others must
  /// then be added.
  virtual void skim(const ExpectedBlock& /*block*/, std::int64_t* /*is_left*/) {}
  /// If it gives one, it takes only the elements of the cells which that chooses.
  virtual std::unique_ptr<Screen> screen(const Tiling& /*cells*/) { return nullptr; }

  /// Says that the elements are independent, and each is 1 with this chance and otherwise 0.
  virtual void drawn_with_chance(double /*chance*/) {}
};

/// Takes all of a call's outputs.
class Expectations {
 public:
  virtual ~Expectations() = default;
  /// An output that the call leaves out is accepted and ignored.
  virtual Expected& output(std::string_view name, std::size_t member) = 0;
  /// Whether the inputs are independent and of mean zero, so that rounding errors are too.
  virtual bool is_data_random() const { return false; }
  /// Whether the inputs are made so that their roundings repeat, which only a worst case covers.
  virtual bool is_data_patterned() const { return true; }
  /// Whether an input is not dense, so that PyTorch may take another path through the reference.
  virtual bool has_views() const { return false; }
  /// If only one level is needed, a graph gives that level's errors for both.
  virtual bool needs_strict() const { return true; }
  /// Whether `strict` decides a verdict, and not just the level that a kernel has reached.
  virtual bool is_strict_decisive() const { return true; }
  virtual bool needs_standard() const { return true; }
  /// A graph that takes more steps than this is screened.
  virtual double most_exact_work() const { return std::numeric_limits<double>::infinity(); }
};

}  // namespace kernelgate::reference
