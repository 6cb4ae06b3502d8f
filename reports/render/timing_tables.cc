#include <fmt/format.h>

#include <algorithm>

#include "reports/render/tables.h"

namespace kernelgate::reports {
namespace {

std::vector<std::string> row_for(const Subject& subject,
                                 std::initializer_list<std::string> figures) {
  std::vector<std::string> row{subject.op, subject.backend, subject.dtype, shape_of(subject)};
  row.insert(row.end(), figures);
  return row;
}

std::string gigabytes_per_second(const TimingResult& result, int decimals) {
  return fmt::format("{:.{}f}", result.gigabytes_per_second(), decimals);
}

/// What is known of how far arithmetic bounds the time.
std::string bound_of(const TimingResult& result) {
  if (result.in_cache_share > 0)
    return fmt::format(" (arithmetic {})", percent(result.in_cache_share));
  if (result.flops == 0) return {};
  return result.is_compute_bound ? " of compute" : " of memory";
}

}  // namespace

Table hardware_table(const Results& results) {
  Table table{{"operator", "backend", "type", "shape", "time", "GB/s", "roofline", "speed over"}};
  for (const TimingResult& result : results.timing) {
    if (result.emulated) continue;
    if (result.disturbed) {
      table.push_back(row_for(result.subject, {"disturbed", "-", "-", "-"}));
      continue;
    }
    table.push_back(row_for(
        result.subject, {duration(result.seconds), gigabytes_per_second(result, 1),
                         percent(result.roofline_fraction) + bound_of(result), peers_of(result)}));
  }
  return table;
}

Table emulated_table(const Results& results) {
  Table table{{"operator", "backend", "type", "shape", "DMA/necessary", "launches", "L3 bytes",
               "global scratch", "emulated time", "emulated GB/s"}};
  for (const TimingResult& result : results.timing) {
    if (!result.emulated) continue;
    const DeviceCosts& costs = *result.emulated;
    const double traffic = static_cast<double>(costs.dma_bytes) / static_cast<double>(result.bytes);
    table.push_back(row_for(
        result.subject,
        {fmt::format("{:.3f}", traffic), std::to_string(costs.launches),
         std::to_string(costs.peak_l3_bytes), std::to_string(costs.peak_global_scratch_bytes),
         duration(result.seconds), gigabytes_per_second(result, 2)}));
  }
  return table;
}

Table call_cost_table(const Results& results) {
  Table table{{"scale on one f32, called", "per call"}};
  for (const CallCost& cost : results.call_costs) {
    table.push_back({cost.path, duration(cost.seconds)});
  }
  return table;
}

std::vector<const Comparison*> by_urgency(const std::vector<Comparison>& comparisons) {
  std::vector<const Comparison*> ranked(comparisons.size());
  std::ranges::transform(comparisons, ranked.begin(),
                         [](const Comparison& comparison) { return &comparison; });
  std::ranges::sort(ranked, {}, [](const Comparison* comparison) {
    return std::pair(comparison->verdict, comparison);
  });
  return ranked;
}

Table comparison_table(const Results& results) {
  Table table{{"operator", "backend", "type", "shape", "verdict", "HEAD/BASE", "interval", "why"}};
  for (const Comparison* comparison : by_urgency(results.comparisons)) {
    const auto& [subject, verdict, time, reason, replay] = *comparison;
    table.push_back(row_for(
        subject, {std::string(name_of(verdict)), time ? fmt::format("{:.3f}", time->ratio) : "-",
                  time ? interval(*time) : "-", reason}));
  }
  return table;
}

}  // namespace kernelgate::reports
