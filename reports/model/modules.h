// What the results of a model's modules say together.
#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

inline bool is_of_module(const AccuracyResult& result) {
  return !result.subject.module.empty();
}

/// The modules that differ only in the numbers in their paths, as those of a model's layers do.
struct ModuleKind {
  /// Their path, with `*` for each number: `model.layers.*.mlp`.
  std::string pattern;
  /// The part of it after the pattern of the kind that holds it.
  std::string label;
  /// How many kinds hold it.
  std::size_t depth = 0;
  /// It is never empty, and all have one backend and one class.
  std::vector<const AccuracyResult*> calls = {};

  const Subject& subject() const { return calls.front()->subject; }
};

/// Each comes after the one that holds it. They point into the results.
std::vector<ModuleKind> module_kinds(const Results& results);

/// The first number in a module's path, or nothing.
std::optional<std::int64_t> layer_of(const std::string& path);

/// The paths of the modules that have a result which passes `test`, in the order in which they ran.
std::vector<std::string_view> modules_where(const Results& results,
                                            bool (*test)(const AccuracyResult&));

/// `a, b, c and 4 more`.
std::string first_few(const std::vector<std::string_view>& names);

}  // namespace kernelgate::reports
