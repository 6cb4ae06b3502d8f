#include <algorithm>

#include "reports/model/provenance.h"
#include "reports/model/sensitivity.h"
#include "reports/model/summary.h"
#include "reports/render/tables.h"

namespace kernelgate::reports {
namespace {

using Counts = std::array<std::int64_t, kVerdictNames.size()>;

struct Tally {
  std::vector<std::string> key;
  Counts counts{};
  /// By type, with the integer types as one.
  std::map<std::string, double> limit_used = {};
};

constexpr std::array<std::string_view, 5> kTypeColumns{"f32", "f64", "f16", "bf16", "int"};

Counts count_verdicts(const Results& results) {
  Counts counts{};
  for (const AccuracyResult& result : results.accuracy) {
    ++counts[static_cast<std::size_t>(result.judgement.verdict)];
  }
  return counts;
}

std::string column_of(const std::string& dtype) {
  return std::ranges::count(kTypeColumns, dtype) != 0 ? dtype : "int";
}

std::vector<Tally> tally(const Results& results) {
  std::vector<Tally> rows;
  for (const auto& [subject, level, judgement, replay, known] : results.accuracy) {
    const std::vector<std::string> key{subject.op, subject.backend, level};
    auto row = std::ranges::find(rows, key, &Tally::key);
    if (row == rows.end()) row = rows.insert(row, {key});
    ++row->counts[static_cast<std::size_t>(judgement.verdict)];
    if (judgement.verdict != Verdict::pass && judgement.verdict != Verdict::fail) continue;
    double& used = row->limit_used[column_of(subject.dtype)];
    used = std::max({used, judgement.limit_used, judgement.sampled_used.value_or(0)});
  }
  return rows;
}

}  // namespace

Table accuracy_table(const Results& results) {
  const Counts totals = count_verdicts(results);
  const auto shown = [&totals](std::size_t verdict) {
    return verdict <= static_cast<std::size_t>(Verdict::fail) || totals[verdict] > 0;
  };
  Table table{{"operator", "backend", "level"}};
  for (std::size_t verdict = 0; verdict < totals.size(); ++verdict) {
    if (shown(verdict)) table[0].emplace_back(kVerdictNames[verdict]);
  }
  table[0].insert(table[0].end(), kTypeColumns.begin(), kTypeColumns.end());
  for (const Tally& row : tally(results)) {
    std::vector<std::string>& cells = table.emplace_back(row.key);
    for (std::size_t verdict = 0; verdict < totals.size(); ++verdict) {
      if (shown(verdict)) cells.push_back(std::to_string(row.counts[verdict]));
    }
    for (const std::string_view type : kTypeColumns) {
      const auto used = row.limit_used.find(std::string(type));
      cells.push_back(used == row.limit_used.end() ? "-" : share(used->second));
    }
  }
  return table;
}

Table level_table(const Results& results) {
  std::map<std::vector<std::string>, std::map<std::string, LevelReached>> rows;
  for (const KernelLevel& level : kernel_levels(results.accuracy)) {
    LevelReached& cell = rows[{level.op, level.backend}]
                             .try_emplace(column_of(level.dtype), level.reaches)
                             .first->second;
    cell = std::min(cell, level.reaches);
  }
  Table table{{"highest level reached", "backend"}};
  table[0].insert(table[0].end(), kTypeColumns.begin(), kTypeColumns.end());
  for (const auto& [key, by_type] : rows) {
    std::vector<std::string>& cells = table.emplace_back(key);
    for (const std::string_view type : kTypeColumns) {
      const auto reach = by_type.find(std::string(type));
      cells.emplace_back(reach == by_type.end() ? "-" : name_of(reach->second));
    }
  }
  return table;
}

Table sensitivity_table(const Results& results) {
  Table table{{"operator", "backend", "type", "least sensitive output", "sensitivity"}};
  for (const auto& [backend, op, dtype, output, error] : kernel_sensitivities(results.accuracy)) {
    table.push_back({op, backend, dtype, output, small_percent(error)});
  }
  return table;
}

Table origin_table(const Results& results) {
  Table table{{"machine", "profile", "seed", "kernelgate", "commit", "compiler"}};
  for (const Origin& origin : results.origins) {
    const Build& build = origin.build;
    const std::vector row{to_string(origin.machine),
                          origin.profile,
                          std::to_string(origin.seed),
                          build.version,
                          build.commit,
                          build.compiler};
    if (std::ranges::count(table, row) == 0) table.push_back(row);
  }
  return table;
}

}  // namespace kernelgate::reports
