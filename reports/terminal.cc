#include "reports/terminal.h"

#include <fmt/format.h>

#include <algorithm>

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

std::vector<Tally> tally(const Results& results) {
  std::vector<Tally> rows;
  for (const auto& [subject, level, judgement, replay] : results.accuracy) {
    const std::vector<std::string> key{subject.op, subject.backend, level};
    auto row = std::ranges::find(rows, key, &Tally::key);
    if (row == rows.end()) row = rows.insert(row, {key});
    ++row->counts[static_cast<std::size_t>(judgement.verdict)];
    if (judgement.verdict != Verdict::pass && judgement.verdict != Verdict::fail) continue;
    const bool is_float = std::ranges::count(kTypeColumns, subject.dtype) != 0;
    double& used = row->limit_used[is_float ? subject.dtype : "int"];
    used = std::max(used, judgement.limit_used);
  }
  return rows;
}

std::string share(double value) {
  return value < 100 ? fmt::format("{:.2f}", value) : fmt::format("{:.2g}", value);
}

void print_details(std::ostream& out, const AccuracyResult& result) {
  const Judgement& judgement = result.judgement;
  out << fmt::format("{}: {} on {}, at {}\n", name_of(judgement.verdict), result.subject.id,
                     result.subject.backend, result.level);
  if (const auto& worst = judgement.worst) {
    out << fmt::format("  {}[{}] is {}, expected {}\n", worst->output,
                       fmt::join(worst->index, ", "), worst->got, worst->expected)
        << fmt::format("  off by {:.4g} ULP, {} times its limit; wrong elements: {}\n", worst->ulps,
                       share(worst->limit_used), judgement.wrong_elements);
  }
  if (!judgement.message.empty()) out << "  " << judgement.message << '\n';
  out << "  replay: " << result.replay << "\n\n";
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
  out << "Under each type: the largest share of the limit used. In 16 bits, rounding alone nears "
         "1.\n\n";
}

void print_verdicts(std::ostream& out, const Results& results) {
  constexpr std::size_t kMostShown = 10;
  // An advisory miss is spelled out only in a small run, such as its own replay.
  const bool small_run = results.accuracy.size() <= kMostShown;
  std::size_t to_show = 0;
  for (const AccuracyResult& result : results.accuracy) {
    const Verdict verdict = result.judgement.verdict;
    if (is_failure(verdict) || (small_run && verdict != Verdict::pass)) {
      if (++to_show <= kMostShown) print_details(out, result);
    }
    if (!result.judgement.unchecked.empty()) {
      out << fmt::format("unchecked in {}: {}\n", result.subject.id,
                         fmt::join(result.judgement.unchecked, ", "));
    }
  }
  if (to_show > kMostShown) {
    out << fmt::format("{} more failures are not shown; --json lists all.\n", to_show - kMostShown);
  }

  const Counts counts = count_verdicts(results);
  std::vector<std::string> parts;
  for (std::size_t verdict = 0; verdict < counts.size(); ++verdict) {
    if (counts[verdict] == 0) continue;
    parts.push_back(fmt::format("{} {}", counts[verdict], kVerdictNames[verdict]));
  }
  out << fmt::format("Accuracy: {}\n", fmt::join(parts, ", "));
}

}  // namespace kernelgate::reports
