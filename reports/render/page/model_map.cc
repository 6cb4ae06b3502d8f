#include "reports/render/page/model_map.h"

#include <algorithm>

#include "reports/model/summary.h"

namespace kernelgate::reports {

std::vector<ModelMap> model_maps(const Results& results) {
  std::vector<ModelMap> maps;
  for (const ModuleKind& kind : module_kinds(results)) {
    const std::size_t star = kind.pattern.find('*');
    const std::string stack = star == std::string::npos ? "" : kind.pattern.substr(0, star + 1);
    auto map = std::ranges::find_if(maps, [&](const ModelMap& known) {
      return known.backend == kind.subject().backend && known.stack == stack;
    });
    if (map == maps.end()) map = maps.insert(map, {kind.subject().backend, stack, kind.depth});
    ModelMap::Row& row = map->rows.emplace_back(ModelMap::Row{
        kind.label, kind.depth - std::min(kind.depth, map->depth), kind.subject().op});
    for (const AccuracyResult* call : kind.calls) {
      const std::int64_t layer = layer_of(call->subject.module).value_or(0);
      map->layers.insert(layer);
      const AccuracyResult*& cell = row.cells[layer];
      if (cell == nullptr || severity(*call) > severity(*cell)) cell = call;
    }
  }
  return maps;
}

}  // namespace kernelgate::reports
