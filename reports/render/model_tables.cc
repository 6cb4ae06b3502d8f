#include <algorithm>

#include "reports/model/modules.h"
#include "reports/model/sensitivity.h"
#include "reports/model/summary.h"
#include "reports/render/tables.h"

namespace kernelgate::reports {
namespace {

/// The gravest outcome, and the layers that have it unless all do: `FAIL in 7, 9`.
std::string outcome_in_layers(const ModuleKind& kind) {
  const AccuracyResult* worst =
      std::ranges::max(kind.calls, {}, [](auto* call) { return severity(*call); });
  const std::string_view outcome = module_outcome(*worst);
  std::vector<std::string> layers;
  bool is_everywhere = true;
  for (const AccuracyResult* call : kind.calls) {
    const std::optional<std::int64_t> layer = layer_of(call->subject.module);
    if (module_outcome(*call) != outcome) {
      is_everywhere = false;
    } else if (layer && std::ranges::count(layers, std::to_string(*layer)) == 0) {
      layers.push_back(std::to_string(*layer));
    }
  }
  if (is_everywhere || layers.empty()) return std::string(outcome);
  return std::string(outcome) + " in " + first_few({layers.begin(), layers.end()});
}

}  // namespace

std::string_view module_outcome(const AccuracyResult& result) {
  const Verdict verdict = result.judgement.verdict;
  if (is_failure(verdict)) return result.known ? "known failure" : "FAIL";
  if (verdict == Verdict::unsupported) return "NOT JUDGED";
  return verdict == Verdict::unavailable ? "excluded" : name_of(verdict);
}

Table model_table(const Results& results) {
  Table table{{"module", "class", "verdict", "calls", "limit used", "sensitivity"}};
  for (const ModuleKind& kind : module_kinds(results)) {
    std::optional<double> used;
    std::optional<double> sensitivity;
    std::size_t calls = 0;
    for (const AccuracyResult* call : kind.calls) {
      if (call->judgement.check == Check::weights) continue;
      ++calls;
      if (has_run(call->judgement.verdict))
        used = std::max(used.value_or(0), margin_used(call->judgement));
      sensitivity = std::max(sensitivity, sensitivity_of(call->judgement));
    }
    table.push_back({std::string(2 * kind.depth, ' ') + kind.label, kind.subject().op,
                     outcome_in_layers(kind), std::to_string(calls), used ? share(*used) : "-",
                     sensitivity ? small_percent(*sensitivity) : "-"});
  }
  return table;
}

}  // namespace kernelgate::reports
