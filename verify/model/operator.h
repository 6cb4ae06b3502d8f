// All that the harness knows of an operator. It need have no kernel in any backend.
#pragma once

#include <memory>

#include "reference/reference.h"
#include "verify/model/cost.h"
#include "verify/model/probe.h"

namespace kernelgate::verify {

class Definition;
class InputMaker;
struct SelftestKernel;
struct MultiCallTest;

/// Alternatives, each of them options joined by slashes. The first is the ordinary one.
using OptionChoices = std::vector<std::string>;

inline auto in_every_type(const std::vector<OptionChoices>& axes) {
  return [axes](DType /*dtype*/) { return axes; };
}

/// Gives the case's data to the first input, along its rows if it has any.
void make_main_input(InputMaker& make);
const MultiCallTest& rounding_bias_test();

/// How to make and vary an operator's cases.
struct CaseSpec {
  /// The switches that make_inputs reads.
  std::vector<std::string> switches = {};
  /// A variant takes one alternative from each axis.
  std::function<std::vector<OptionChoices>(DType)> axes = in_every_type({});
  /// Options that are too costly to cross with the rest. Each gets one small case.
  OptionChoices rare = {};
  /// Cases that no crossing would give, where a kernel may have a shortcut or a path of its own.
  /// Each is an id from its shape on, and has the ordinary options beneath its own.
  OptionChoices corners = {};
  /// The same, from the sweep's second edition, for the floating-point types.
  OptionChoices later_corners = {};
  /// The choices that a kernel is likely to have a fast path for, if `axes` are not just those.
  std::function<std::vector<OptionChoices>(DType)> fast_path_axes = {};
  std::function<void(InputMaker&)> make_inputs = make_main_input;
  /// Each gets an ordinary case in every floating-point type.
  std::vector<const MultiCallTest*> multi_call_tests{&rounding_bias_test()};
  /// The attributes and scalar inputs whose roundings reach every element alike.
  std::vector<std::string> factors = {};
  /// What to add to its ordinary case in the huge profile, if it has one.
  std::optional<std::string> huge = {};
  /// The edition of the sweep that it came with.
  int edition = 1;
};

struct BenchmarkSpec {
  Probe probe = Probe::copy;
  /// Added to the ordinary variant.
  std::string options = {};
  /// Whether the short benchmark also times it at the large size.
  bool headline = false;
  Shape large = {16384, 2048};
};

struct Operator {
  std::shared_ptr<const Schema> schema;
  std::shared_ptr<const Dimensions> dimensions;
  CostFunction cost = {};
  reference::Reference reference = {};
  CaseSpec cases = {};
  BenchmarkSpec benchmark = {};
  /// Adds its planted faults and sound variants, if it has any.
  std::function<void(std::vector<SelftestKernel>&)> add_selftests = {};
  /// Throws ArgumentError for host inputs whose values the reference cannot take, if there are any.
  std::function<void(const Call&)> check_values = {};
  /// Null unless its arguments are given over named dimensions.
  std::shared_ptr<const Signature> signature = {};
  /// Null unless its reference is a user's graph.
  std::shared_ptr<const Definition> definition = {};

  std::string_view name() const { return schema->name; }
};

/// Operators by name, in any letter case. Copies share them, so each keeps its address.
class Operators {
 public:
  /// Throws Error if the name is taken.
  void add(Operator op);
  /// In place of any operator of its name.
  void put(Operator op);
  /// Throws Error, listing the names, if there is none.
  const Operator& named(std::string_view name) const;

  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

 private:
  std::vector<std::shared_ptr<const Operator>> all_;
};

}  // namespace kernelgate::verify
