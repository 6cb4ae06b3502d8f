#include "reports/terminal.h"

#include <fmt/format.h>

#include <algorithm>

#include "reports/summary.h"
#include "reports/table.h"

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
  for (const auto& [subject, level, judgement, replay] : results.accuracy) {
    const std::vector<std::string> key{subject.op, subject.backend, level};
    auto row = std::ranges::find(rows, key, &Tally::key);
    if (row == rows.end()) row = rows.insert(row, {key});
    ++row->counts[static_cast<std::size_t>(judgement.verdict)];
    if (judgement.verdict != Verdict::pass && judgement.verdict != Verdict::fail) continue;
    double& used = row->limit_used[column_of(subject.dtype)];
    used = std::max(used, judgement.limit_used);
  }
  return rows;
}

void print_levels(std::ostream& out, const Results& results) {
  std::map<std::vector<std::string>, std::map<std::string, Reach>> rows;
  for (const KernelLevel& level : kernel_levels(results.accuracy)) {
    Reach& cell = rows[{level.op, level.backend}]
                      .try_emplace(column_of(level.dtype), level.reaches)
                      .first->second;
    cell = std::min(cell, level.reaches);
  }
  if (rows.empty()) return;
  Table table{{"highest level reached", "backend"}};
  table[0].insert(table[0].end(), kTypeColumns.begin(), kTypeColumns.end());
  for (const auto& [key, by_type] : rows) {
    std::vector<std::string>& cells = table.emplace_back(key);
    for (const std::string_view type : kTypeColumns) {
      const auto reach = by_type.find(std::string(type));
      cells.emplace_back(reach == by_type.end() ? "-" : name_of(reach->second));
    }
  }
  print_table(out, table, table[0].size());
  out << '\n';
}

}  // namespace

void print_accuracy_table(std::ostream& out, const Results& results) {
  if (results.accuracy.empty()) return;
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
  print_table(out, table, 3);
  out << "Under each type: the largest error as a share of its limit, which includes the last "
         "rounding.\n\n";
  print_levels(out, results);
}

void print_verdicts(std::ostream& out, const Results& results) {
  print_findings(out, results);
  const Counts counts = count_verdicts(results);
  std::vector<std::string> parts;
  for (std::size_t verdict = 0; verdict < counts.size(); ++verdict) {
    if (counts[verdict] == 0) continue;
    parts.push_back(fmt::format("{} {}", counts[verdict], kVerdictNames[verdict]));
  }
  if (!parts.empty()) out << fmt::format("Accuracy: {}\n", fmt::join(parts, ", "));
  if (!results.complete) out << "Interrupted: these results are incomplete.\n";
}

}  // namespace kernelgate::reports
