#include "engine/selftest.h"

#include "engine/session.h"
#include "kernelgate/error.h"
#include "reports/render/progress.h"
#include "verify/execute/interruption.h"
#include "verify/selftest/usual_test.h"

namespace kernelgate::engine {
namespace {

using reports::LevelReached;

/// Whether nothing more of this task could change the result.
bool is_settled(const SelftestResult& result, Task task) {
  return task == Task::check ? result.reaches == LevelReached::none : result.fails_usual_test;
}

void add_judgement(SelftestResult& result, const Job& job, const reports::Judgement& judgement) {
  if (job.task == Task::usual_test) {
    result.fails_usual_test = result.fails_usual_test || is_failure(judgement.verdict);
    return;
  }
  if (judgement.verdict == reports::Verdict::unsupported) return;
  const LevelReached here = judgement.reaches.value_or(LevelReached::none);
  if (here >= result.reaches) return;
  result.reaches = here;
  result.id = job.on.subject.id;
  const bool ran = judgement.verdict == reports::Verdict::fail;
  result.check = ran ? name_of(judgement.check) : name_of(judgement.verdict);
}

std::vector<Job> selftest_jobs(const Session& session) {
  std::vector<Job> jobs;
  std::vector<Job> costly;
  for (const verify::CaseGroup& group : select_cases(session.operators(), session.selection())) {
    for (const verify::Case& description : group.cases) {
      Job job{Task::check, job_case(description)};
      (job.on.operations > verify::kLargeCase ? costly : jobs).push_back(std::move(job));
    }
  }
  // A fault leaves at its first catch, and most are caught before the costly cases come.
  std::ranges::move(costly, std::back_inserter(jobs));
  for (const verify::Operator* op : select_operators(session.operators(), session.selection())) {
    for (const verify::Case& description : verify::usual_cases(*op)) {
      jobs.push_back({Task::usual_test, job_case(description)});
    }
  }
  return jobs;
}

}  // namespace

std::vector<SelftestResult> run_selftest(
    Options options, const RunEnvironment& environment,
    const std::function<bool(const verify::SelftestKernel&)>& takes) {
  options.with_selftests = true;
  Session session(options, environment);
  const auto operators = select_operators(session.operators(), session.selection());
  std::vector<SelftestResult> results;
  for (verify::SelftestKernel& kernel : selftest_kernels(session.operators())) {
    if (std::ranges::count(operators, kernel.schema->name, &verify::Operator::name) == 0) continue;
    if (!takes || takes(kernel)) results.push_back({std::move(kernel)});
  }
  if (results.empty()) throw Error("only the built-in operators have planted faults");
  const std::vector<Job> jobs = selftest_jobs(session);
  reports::Progress progress(environment.terminal, jobs.size());
  std::mutex mutex;
  // An operator's kernels enter each case together, and so share its reference.
  const auto work = [&](std::size_t index, const Dispatcher::Submit& submit) {
    Job job = jobs[index];
    progress.step(job.on.subject.id);
    std::vector<SelftestResult*> entered;
    std::unique_lock lock(mutex);
    for (SelftestResult& result : results) {
      if (result.kernel.schema->name != job.on.subject.op || is_settled(result, job.task)) continue;
      entered.push_back(&result);
      // At `strict` the judgement says what caught it, and still gives the level that it reaches.
      const bool is_strict = result.reaches == LevelReached::strict;
      job.tested_backends.push_back({result.kernel.backend->name(),
                                     is_strict ? verify::Level::strict : verify::Level::standard});
    }
    lock.unlock();
    if (entered.empty()) return;
    const Reply reply = submit(job);
    if (!reply.refusal.empty()) throw Error(reply.refusal);
    lock.lock();
    for (std::size_t place = 0; place < entered.size(); ++place) {
      add_judgement(*entered[place], job, reply.judgements.at(place));
    }
  };
  const double any_number = std::numeric_limits<double>::infinity();
  if (!session.dispatcher().share(jobs.size(), any_number, work)) throw verify::Interrupted();
  return results;
}

}  // namespace kernelgate::engine
