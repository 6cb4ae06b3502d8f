#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.h"
#include "cli/sharding.h"
#include "kernels/core/text.h"
#include "reports/changes.h"
#include "reports/progress.h"
#include "reports/shards.h"
#include "reports/statistics.h"
#include "reports/terminal.h"
#include "verify/memory_limit.h"

namespace kernelgate::cli {
namespace {

using reports::Comparison;
using reports::Estimate;
using reports::Pace;
using reports::Verdict;

/// The libraries of BASE and HEAD, on one case after another.
class Match {
 public:
  explicit Match(Session& session) : session_(session), pair_(session.contenders({})) {
    const Backend::Traits& base = pair_[0].backend->traits();
    const Backend::Traits& head = pair_[1].backend->traits();
    if (base.fidelity != Fidelity::hardware || head.fidelity != Fidelity::hardware) {
      throw Error("a library for the simulator is never timed");
    }
    if (base.device != head.device) throw Error("BASE and HEAD are for different devices");
  }

  void play() {
    std::vector<verify::Case> cases = session_.timed_cases(pair_, Fidelity::hardware);
    std::erase_if(cases, [this](const verify::Case& one) {
      return !any_supports(pair_, *one.schema, one.dtype);
    });
    // All the shards together keep to the risk.
    risk_ = reports::kRisk / static_cast<double>(cases.size());
    for (const verify::Case& description : cases) {
      verify::require_memory(description, pair_.size());
    }
    keep_own_shard(session_, cases, pair_);
    reports::Progress progress(session_.console().terminal, cases.size());
    session_.results().complete = session_.dispatcher().share(
        cases.size(), 1, [&](std::size_t index, const Dispatcher::Submit& submit) {
          progress.step(cases[index].stem());
          play(subject_of(cases[index]), submit);
        });
  }

 private:
  /// Run 0 is a quick look. In run 1, HEAD is the first to be called, and so to get its memory.
  Reply ask(const reports::Subject& subject, int run, const Dispatcher::Submit& submit) const {
    const double width = session_.request().effect / (run == 0 ? 1 : 2);
    Job job{Task::duel, subject, entrants_of(pair_), {}, {width, risk_}};
    const bool swapped = run == 1;
    if (swapped) std::ranges::reverse(job.entrants);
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
  void play(const reports::Subject& subject, const Dispatcher::Submit& submit) {
    constexpr int kMostRuns = 3;
    const Dispatcher::Submit afresh = [this](Job job) {
      return session_.dispatcher().submit(std::move(job));
    };
    std::vector<Pace> paces;
    for (int run = 0;; ++run) {
      const Reply reply = ask(subject, run, run == 0 ? submit : afresh);
      if (!reply.refusal.empty()) return session_.pass_over(reply.refusal);
      if (!reply.ratio) return record(subject, reply, {});
      const Pace pace = paces.emplace_back(pace_of(*reply.ratio, session_.request().effect));
      if (paces.front() == Pace::same || std::ranges::count(paces, pace) == 2) {
        const bool is_open = pace == Pace::inconclusive;
        return record(
            subject, reply,
            {.pace = pace, .reason = is_open ? "the interval holds the minimum effect" : ""});
      }
      if (run + 1 == kMostRuns) {
        return record(subject, reply,
                      {.reason = "three processes disagree: " +
                                 listed(paces, [](Pace one) { return name_of(one); })});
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
    if (!reply.ratio) {
      comparison = {.reason = fmt::format("not timed: BASE has the verdict {}, and HEAD {}",
                                          name_of(base), name_of(head))};
    }
    comparison.subject = subject;
    comparison.time = reply.ratio;
    comparison.replay = replay(subject.id);
    results.comparisons.push_back(std::move(comparison));
  }

  std::string replay(const std::string& id) const {
    const Request& request = session_.request();
    std::vector<std::string> words{request.words.front(), "compare", request.files[0],
                                   request.files[1],      "--case",  id};
    const auto pass_on = [&words](bool is_given, const char* flag, const auto& value) {
      if (is_given) words.insert(words.end(), {flag, fmt::format("{}", value)});
    };
    pass_on(request.seed != 0, "--seed", request.seed);
    pass_on(request.threads != 0, "--threads", request.threads);
    pass_on(!request.level.empty(), "--level", request.level);
    pass_on(request.effect != reports::kMinimumEffect, "--min-effect",
            fmt::format("{:g}", 100 * request.effect));
    if (request.warm_cache) words.emplace_back("--warm-cache");
    return shell_command(words);
  }

  Session& session_;
  std::vector<verify::Contender> pair_;
  double risk_ = 0;
};

}  // namespace

ExitStatus compare_command(Session& session) {
  const Request& request = session.request();
  std::ostream& out = session.console().out;
  if (request.plugins.empty()) {
    const reports::Results base = reports::read_merged(std::span(request.files).first(1));
    if (!base.complete) session.console().errors << "note: BASE is incomplete\n";
    session.results() = compare_results(
        base, reports::read_merged(std::span(request.files).last(1)), request.effect);
  } else {
    Match(session).play();
    const std::vector<std::string>& names = session.dispatcher().plugins();
    out << fmt::format("BASE is {}, from {}\nHEAD is {}, from {}\n\n", names[0], request.files[0],
                       names[1], request.files[1]);
  }
  print_comparisons(out, session.results());
  return session.conclude();
}

}  // namespace kernelgate::cli
