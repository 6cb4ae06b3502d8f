#include <fmt/format.h>

#include <algorithm>

#include "engine/option_table.h"
#include "engine/output_files.h"
#include "engine/session.h"
#include "engine/sharding.h"
#include "reports/compare/changes.h"
#include "reports/compare/statistics.h"
#include "reports/model/shards.h"
#include "reports/render/progress.h"
#include "text/text.h"
#include "verify/execute/memory_limit.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::engine {
namespace {

using reports::Comparison;
using reports::Estimate;
using reports::SpeedVerdict;
using reports::Verdict;

/// The kernels of BASE and HEAD, on one case after another.
class KernelPair {
 public:
  explicit KernelPair(Session& session) : session_(session), pair_(session.tested_backends({})) {
    const Backend::Traits& base = pair_[0].backend->traits();
    const Backend::Traits& head = pair_[1].backend->traits();
    if (base.fidelity != Fidelity::hardware || head.fidelity != Fidelity::hardware) {
      throw Error("a library for the simulator is never timed");
    }
    if (base.device != head.device) throw Error("BASE and HEAD are for different devices");
    // What BASE alone leaves unchecked is new in HEAD, and does not keep the run from passing.
    session.results().origin().scope.external.erase(pair_[0].backend->name());
  }

  const std::string& name(std::size_t side) const { return pair_[side].backend->name(); }

  void compare_all() {
    std::vector<verify::Case> cases = session_.timed_cases(pair_, Fidelity::hardware);
    std::erase_if(cases, [this](const verify::Case& description) {
      return !any_supports(pair_, description.schema(), description.dtype);
    });
    // The risk of a false verdict is divided among the cases of all the shards.
    risk_ = reports::kRisk / static_cast<double>(cases.size());
    for (const verify::Case& description : cases) {
      verify::require_memory(cost_of(description), pair_.size(), description.stem());
    }
    keep_own_shard(session_, "compare", cases, pair_);
    reports::Progress progress(session_.environment().terminal, cases.size());
    session_.results().complete = session_.dispatcher().share(
        cases.size(), 1, [&](std::size_t index, const Dispatcher::Submit& submit) {
          progress.step(cases[index].stem());
          compare_case(job_case(cases[index]), submit);
        });
  }

 private:
  /// Run 0 is a quick look. In run 1, HEAD is called first, and so allocates its memory first.
  Reply ask(const JobCase& on, int run, const Dispatcher::Submit& submit) const {
    const double width = session_.options().effect / (run == 0 ? 1 : 2);
    Job job{Task::time_pair, on, names_of(pair_), {}, {width, risk_}};
    const bool swapped = run == 1;
    if (swapped) std::ranges::reverse(job.backends);
    Reply reply = submit(job);
    if (!swapped) return reply;
    std::ranges::reverse(reply.judgements);
    if (const auto time = reply.ratio) {
      reply.ratio = Estimate{1 / time->ratio, 1 / time->high, 1 / time->low};
    }
    return reply;
  }

  /// Where code and scratch memory happen to lie can favour one side for the life of a process. So
  /// any verdict but a first `same` needs two processes of three.
  void compare_case(const JobCase& on, const Dispatcher::Submit& submit) {
    constexpr int kMostRuns = 3;
    const Dispatcher::Submit afresh = [this](Job job) {
      return session_.dispatcher().submit(std::move(job));
    };
    std::vector<SpeedVerdict> verdicts;
    for (int run = 0;; ++run) {
      const Reply reply = ask(on, run, run == 0 ? submit : afresh);
      if (!reply.refusal.empty()) return session_.pass_over(reply.refusal);
      if (!reply.ratio) return record(on.subject, reply, {});
      const SpeedVerdict verdict =
          verdicts.emplace_back(speed_verdict_of(*reply.ratio, session_.options().effect));
      if (verdicts.front() == SpeedVerdict::same || std::ranges::count(verdicts, verdict) == 2) {
        const bool is_open = verdict == SpeedVerdict::inconclusive;
        return record(
            on.subject, reply,
            {.verdict = verdict, .reason = is_open ? "the interval holds the minimum effect" : ""});
      }
      if (run + 1 == kMostRuns) {
        return record(
            on.subject, reply,
            {.reason = "three processes disagree: " +
                       listed(verdicts, [](SpeedVerdict each) { return name_of(each); })});
      }
    }
  }

  void record(reports::Subject subject, const Reply& reply, Comparison comparison) {
    reports::Results& results = session_.results();
    for (std::size_t side = 0; side < pair_.size(); ++side) {
      results.accuracy.push_back(session_.result_of(subject, pair_[side], reply.judgements[side]));
    }
    subject.backend = pair_[1].backend->name();
    const Verdict base = reply.judgements[0].verdict;
    const Verdict head = reply.judgements[1].verdict;
    if (!has_run(head)) {
      if (!has_run(base)) return;
      results.changes.push_back({subject, reports::ChangeKind::vanished,
                                 fmt::format("BASE runs it, and in HEAD it is {}", name_of(head)),
                                 results.accuracy.back().replay});
      return;
    }
    if (!reply.ratio && base == Verdict::pass && head == Verdict::pass) {
      comparison = {.reason = "disturbed: the threads kept waiting for a core"};
    } else if (!reply.ratio) {
      comparison = {.reason = fmt::format("not timed: BASE has the verdict {}, and HEAD {}",
                                          name_of(base), name_of(head))};
    }
    comparison.subject = subject;
    comparison.time = reply.ratio;
    comparison.replay = replay_of(subject);
    results.comparisons.push_back(std::move(comparison));
  }

  std::string replay_of(const reports::Subject& subject) const {
    Options repeating = session_.options_to_repeat({&subject, 1});
    if (const auto& spell = session_.environment().spell_replay) {
      repeating.backends = {name(0), name(1)};
      repeating.level = pair_[1].level;
      return spell(repeating);
    }
    std::vector<std::string> arguments = repeating.plugins;
    std::ranges::move(replay_arguments(repeating, kCompare), std::back_inserter(arguments));
    return session_.command_line("compare", arguments);
  }

  Session& session_;
  std::vector<verify::BackendUnderTest> pair_;
  double risk_ = 0;
};

}  // namespace

KernelComparison compare_kernels(const Options& options, const RunEnvironment& environment) {
  Session session(options, environment, IdleThreads::spin_briefly);
  KernelPair pair(session);
  pair.compare_all();
  return {session.finish(), pair.name(0), pair.name(1)};
}

reports::Results compare_result_files(const std::string& base, const std::string& head,
                                      const Options& options, const RunEnvironment& environment) {
  require_harmless_outputs(options, {base, head});
  const reports::Results before = reports::read_merged({&base, 1});
  if (!before.complete) environment.note("note: BASE is incomplete");
  return finished(compare_results(before, reports::read_merged({&head, 1}), options.effect));
}

}  // namespace kernelgate::engine
