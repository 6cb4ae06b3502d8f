#include <fmt/format.h>

#include "cli/commands.h"
#include "engine/selftest.h"
#include "reports/render/table.h"

namespace kernelgate::cli {
namespace {

using engine::SelftestResult;
using reports::LevelReached;

/// Prints the faults or the sound ones, and returns their score.
std::string print_selftests(std::ostream& out, std::span<const SelftestResult> results,
                            bool faults) {
  reports::Table table{
      {"operator", faults ? "planted fault" : "sound variant", "strict", "standard", "usual test"}};
  if (faults) table[0].emplace_back("by");
  std::array<int, 3> failed{};
  for (const SelftestResult& result : results) {
    const verify::SelftestKernel& kernel = result.kernel;
    if (kernel.is_fault != faults) continue;
    auto& row =
        table.emplace_back(std::vector{std::string(kernel.schema->name), kernel.description});
    const std::array fails{result.reaches < LevelReached::strict,
                           result.reaches < LevelReached::standard, result.fails_usual_test};
    for (std::size_t test = 0; test < fails.size(); ++test) {
      failed[test] += fails[test] ? 1 : 0;
      row.emplace_back(fails[test] ? (faults ? "caught" : "fails")
                                   : (faults ? "missed" : "passes"));
    }
    if (!faults) continue;
    row.push_back(result.check);
    if (result.reaches == LevelReached::standard && !kernel.allowance.empty()) {
      row.back() += "; standard allows it: " + kernel.allowance;
    }
  }
  reports::print_table(out, table, table[0].size());
  out << '\n';
  return fmt::format("{} {}: {} {} at strict, {} at standard, {} by the usual test\n",
                     table.size() - 1, faults ? "planted faults" : "sound variants", failed[0],
                     faults ? "caught" : "failed", failed[1], failed[2]);
}

}  // namespace

ExitStatus selftest_command(const Invocation& call) {
  const std::vector<SelftestResult> results =
      engine::run_selftest(call.request.options, call.environment);
  std::ostream& out = call.console.out;
  const std::string faults = print_selftests(out, results, true);
  const std::string sound = print_selftests(out, results, false);
  out << faults << sound;
  ExitStatus status = kPassed;
  for (const SelftestResult& result : results) {
    if (result.is_as_it_should_be()) continue;
    status = kFailed;
    out << fmt::format("wrong: {}, {}, reaches {}{}\n", result.kernel.schema->name,
                       result.kernel.description, name_of(result.reaches),
                       result.id.empty() ? "" : ", on " + result.id);
  }
  return status;
}

}  // namespace kernelgate::cli
