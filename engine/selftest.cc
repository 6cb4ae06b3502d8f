#include "engine/selftest.h"

#include <fmt/format.h>

#include <deque>

#include "engine/entrants.h"
#include "engine/session.h"
#include "reports/render/progress.h"
#include "reports/render/table.h"
#include "verify/execute/interruption.h"
#include "verify/selftest/usual_test.h"

namespace kernelgate::engine {
namespace {

using reports::LevelReached;

/// One operator's kernels. They start at `strict`, where a judgement says what caught a fault and
/// still gives the level that it reaches.
struct OperatorKernels {
  std::vector<SelftestResult*> results;
  Entrants in_the_gate;
  Entrants in_the_usual_test;
};

struct Trial {
  Job job;
  OperatorKernels* kernels;
};

void add_trials(const Session& session, const verify::Operator& op,
                std::span<SelftestResult> results, std::deque<OperatorKernels>& operators,
                std::vector<Trial>& trials) {
  std::vector<SelftestResult*> scored;
  std::vector<verify::BackendUnderTest> backends;
  for (SelftestResult& result : results) {
    if (result.kernel.schema->name != op.name()) continue;
    scored.push_back(&result);
    backends.push_back({result.kernel.backend, verify::Level::strict});
  }
  if (scored.empty()) return;
  using enum Entrants::OnFailure;
  OperatorKernels& kernels =
      operators.emplace_back(OperatorKernels{scored, {backends, step_down}, {backends, leave}});
  verify::Selection selection = session.selection_for(backends);
  selection.operators = {&op};
  selection.dtypes = select_dtypes(*op.schema, selection);
  std::erase_if(selection.dtypes,
                [&](DType dtype) { return !any_supports(backends, *op.schema, dtype); });
  for (const verify::CaseGroup& group : select_cases(session.operators(), selection)) {
    for (const verify::Case& description : group.cases) {
      trials.push_back({{Task::check, job_case(description)}, &kernels});
    }
  }
  // A Python function has already had the usual test, from PyTorch's own assert_close.
  if (selection.sweep.is_for_functions) return;
  for (const verify::Case& description : verify::usual_cases(op)) {
    trials.push_back({{Task::usual_test, job_case(description)}, &kernels});
  }
}

void add_judgement(SelftestResult& result, const Job& job, const reports::Judgement& judgement) {
  if (!is_failure(judgement.verdict)) return;
  if (job.task == Task::usual_test) {
    result.fails_usual_test = true;
    return;
  }
  const LevelReached here = judgement.reaches.value_or(LevelReached::none);
  if (here >= result.reaches) return;
  result.reaches = here;
  result.id = job.on.subject.id;
  const bool ran = judgement.verdict == reports::Verdict::fail;
  result.check = ran ? name_of(judgement.check) : name_of(judgement.verdict);
}

/// Prints the table of the faults or of the sound variants, and returns its line of totals.
std::string print_kind(std::ostream& out, std::span<const SelftestResult> results, bool faults) {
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
  if (table.size() == 1) return {};
  reports::print_table(out, table, table[0].size());
  out << '\n';
  return fmt::format("{} {}: {} {} at strict, {} at standard, {} by the usual test\n",
                     table.size() - 1, faults ? "planted faults" : "sound variants", failed[0],
                     faults ? "caught" : "failed", failed[1], failed[2]);
}

}  // namespace

std::vector<SelftestResult> score_selftests(std::vector<SelftestResult> results,
                                            const Options& options,
                                            const RunEnvironment& environment) {
  Session session(options, environment);
  const auto selected = select_operators(session.operators(), session.selection());
  std::erase_if(results, [&](const SelftestResult& result) {
    return std::ranges::count(selected, result.kernel.schema->name, &verify::Operator::name) == 0;
  });
  if (results.empty()) throw Error("only the built-in operators have planted faults");
  std::deque<OperatorKernels> operators;
  std::vector<Trial> trials;
  for (const verify::Operator* op : selected) {
    add_trials(session, *op, results, operators, trials);
  }
  // A fault leaves at its first catch, and most are caught before the costly cases come.
  std::vector<Trial> costly;
  const auto is_costly = [](const Trial& trial) {
    return trial.job.on.operations > verify::kLargeCase;
  };
  std::ranges::copy_if(trials, std::back_inserter(costly), is_costly);
  std::erase_if(trials, is_costly);
  std::ranges::move(costly, std::back_inserter(trials));

  reports::Progress progress(environment.terminal, trials.size(), environment.log);
  std::mutex mutex;
  const auto work = [&](std::size_t index, const Dispatcher::Submit& submit) {
    const auto& [job, kernels] = trials[index];
    progress.step(job.on.subject.id);
    Entrants& entrants =
        job.task == Task::check ? kernels->in_the_gate : kernels->in_the_usual_test;
    const Reply reply = entrants.enter(job, submit);
    if (!reply.refusal.empty()) throw Error(reply.refusal);
    const std::lock_guard lock(mutex);
    for (std::size_t place = 0; place < kernels->results.size(); ++place) {
      add_judgement(*kernels->results[place], job, reply.judgements[place]);
    }
  };
  const double any_number = std::numeric_limits<double>::infinity();
  if (!session.dispatcher().share(trials.size(), any_number, work)) throw verify::Interrupted();
  return results;
}

std::vector<SelftestResult> run_selftest(
    Options options, const RunEnvironment& environment,
    const std::function<bool(const verify::SelftestKernel&)>& takes) {
  options.with_selftests = true;
  std::vector<SelftestResult> results;
  for (verify::SelftestKernel& kernel : selftest_kernels(environment.operators)) {
    if (!takes || takes(kernel)) results.push_back({std::move(kernel)});
  }
  return score_selftests(std::move(results), options, environment);
}

bool print_selftests(std::ostream& out, std::span<const SelftestResult> results) {
  const std::string faults = print_kind(out, results, true);
  const std::string sound = print_kind(out, results, false);
  out << faults << sound;
  for (const SelftestResult& result : results) {
    if (result.is_as_it_should_be()) continue;
    out << fmt::format("wrong: {}, {}, reaches {}{}\n", result.kernel.schema->name,
                       result.kernel.description, name_of(result.reaches),
                       result.id.empty() ? "" : ", on " + result.id);
  }
  return std::ranges::all_of(results, &SelftestResult::is_as_it_should_be);
}

}  // namespace kernelgate::engine
