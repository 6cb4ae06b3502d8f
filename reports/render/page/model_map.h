#pragma once

#include <set>

#include "reports/model/modules.h"

namespace kernelgate::reports {

/// A stack of layers, drawn as kinds of module by layers; or else the modules outside any stack.
struct ModelMap {
  struct Row {
    std::string label;
    std::size_t depth = 0;
    std::string_view class_name;
    /// By layer, the call with the gravest result.
    std::map<std::int64_t, const AccuracyResult*> cells = {};
  };

  std::string_view backend;
  /// Such as `model.layers.*`. Without one, every cell is in layer 0.
  std::string stack;
  /// That of its first kind. The rows' own depths count from it.
  std::size_t depth = 0;
  std::set<std::int64_t> layers = {};
  std::vector<Row> rows = {};
};

/// They point into the results.
std::vector<ModelMap> model_maps(const Results& results);

}  // namespace kernelgate::reports
