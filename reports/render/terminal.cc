#include "reports/render/terminal.h"

#include <algorithm>

#include "reports/model/provenance.h"
#include "reports/render/findings.h"
#include "reports/render/tables.h"

namespace kernelgate::reports {
namespace {

constexpr std::size_t kSubjectColumns = 4;

/// Prints nothing for a table without rows.
void print_section(std::ostream& out, const Table& table, std::size_t text_columns,
                   const std::string& footnote = {}) {
  if (table.size() == 1) return;
  print_table(out, table, text_columns);
  out << footnote << (footnote.empty() ? "\n" : "\n\n");
}

}  // namespace

void print_accuracy_table(std::ostream& out, const Results& results) {
  print_section(out, accuracy_table(results), 3,
                "Under each type: the largest error as a share of its limit, which includes the "
                "last rounding.");
  const Table levels = level_table(results);
  print_section(out, levels, levels[0].size());
}

void print_model_table(std::ostream& out, const Results& results) {
  print_section(out, model_table(results), 3);
}

void print_timing_tables(std::ostream& out, const Results& results) {
  const Machine& machine = results.origin().machine;
  std::string hardware = to_string(machine);
  if (!machine.gpu.empty()) {
    hardware +=
        std::ranges::any_of(results.timing, &TimingResult::cold_cache) ? ", cold L2" : ", warm L2";
  }
  print_section(out, hardware_table(results), kSubjectColumns, hardware);
  print_section(out, call_cost_table(results), 1);
  print_section(
      out, emulated_table(results), kSubjectColumns,
      "Emulated on " + machine.cpu + ". The times say nothing about hardware.\n" + machine.xpu);
}

void print_comparisons(std::ostream& out, const Results& results) {
  const Table table = comparison_table(results);
  print_section(out, table, table[0].size());
}

void print_verdicts(std::ostream& out, const Results& results) {
  print_findings(out, results);
  for (const std::string& line : tallies(results)) {
    out << line << '\n';
  }
}

}  // namespace kernelgate::reports
