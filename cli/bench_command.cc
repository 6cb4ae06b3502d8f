#include <algorithm>
#include <map>

#include "bench/call_cost.h"
#include "bench/google_json.h"
#include "bench/throughput.h"
#include "cli/commands.h"
#include "cli/sharding.h"
#include "kernelgate/error.h"
#include "kernels/core/text.h"
#include "reports/atomic_file.h"
#include "reports/progress.h"
#include "reports/terminal.h"
#include "verify/memory_limit.h"
#include "verify/plugins/lodger.h"

namespace kernelgate::cli {
namespace {

/// The subject, then those that it is timed beside: our own kernels if it is a user's, the
/// baseline, and those that --peer names.
std::vector<verify::Contender> with_peers(const Session& session,
                                          const verify::Contender& subject) {
  const Backend::Traits& own = subject.backend->traits();
  std::vector<std::string_view> names;
  if (verify::is_lodger(*subject.backend)) names.push_back(verify::own_backend_for(own.device));
  if (own.device == Device::host) names.emplace_back("eigen");
  names.insert(names.end(), session.request().peers.begin(), session.request().peers.end());

  std::vector<verify::Contender> contenders{subject};
  for (const std::string_view name : names) {
    const auto& peer = session.registry().backend(trimmed(name));
    if (std::ranges::count(contenders, peer, &verify::Contender::backend) != 0) continue;
    if (peer->traits().device != own.device || peer->traits().fidelity != Fidelity::hardware) {
      throw Error(peer->name() + " cannot be a peer of " + own.name +
                  ": both must run on the same hardware");
    }
    contenders.push_back(verify::contender(peer));
  }
  return contenders;
}

/// Returns why the operator refuses the case, if it does.
std::string time_case(Session& session, const verify::Case& description,
                      const verify::Contender& subject, const Dispatcher::Submit& submit) {
  const std::vector<Entrant> entrants = entrants_of(with_peers(session, subject));
  Reply reply = submit({Task::time, subject_of(description), entrants});
  if (!reply.refusal.empty()) return reply.refusal;
  for (std::size_t peer = 1; reply.timing && peer < entrants.size(); ++peer) {
    const reports::Judgement& judgement = reply.judgements[peer];
    if (judgement.verdict != reports::Verdict::crash &&
        judgement.verdict != reports::Verdict::timeout) {
      continue;
    }
    session.console().errors << "note: peer " << entrants[peer].backend << " is not timed on "
                             << description.stem() << ": " << judgement.message << '\n';
  }
  reports::Results& results = session.results();
  results.accuracy.push_back(
      session.result_of(subject_of(description), subject, reply.judgements.front()));
  if (reply.timing) {
    reply.timing->subject = results.accuracy.back().subject;
    results.timing.push_back(*reply.timing);
  }
  return {};
}

/// Backends whose times can be set side by side, and their cases.
struct Group {
  std::vector<verify::Contender> subjects;
  std::vector<verify::Case> cases;
};

std::map<Fidelity, Group> plan(Session& session) {
  std::map<Fidelity, Group> groups;
  for (const auto& subject : session.contenders(std::span(&session.registry().backend("cpu"), 1))) {
    const Fidelity fidelity = subject.backend->traits().fidelity;
    if (fidelity == Fidelity::simulated) {
      throw Error("backend " + subject.backend->name() + " is simulated, and is never timed");
    }
    groups[fidelity].subjects.push_back(subject);
  }
  for (auto& [fidelity, group] : groups) {
    group.cases = session.timed_cases(group.subjects, fidelity);
    for (const verify::Contender& subject : group.subjects) {
      // Each contender's, and the roofline's.
      const std::size_t copies = with_peers(session, subject).size() + 1;
      for (const verify::Case& description : group.cases) {
        verify::require_memory(description, copies);
      }
    }
    keep_own_shard(session, group.cases, group.subjects);
  }
  return groups;
}

bool time_group(Session& session, const Group& group) {
  reports::Progress progress(session.console().terminal, group.cases.size());
  return session.dispatcher().share(
      group.cases.size(), 1, [&](std::size_t index, const Dispatcher::Submit& submit) {
        progress.step(group.cases[index].stem());
        for (const verify::Contender& subject : group.subjects) {
          const std::string refusal = time_case(session, group.cases[index], subject, submit);
          if (refusal.empty()) continue;
          session.pass_over(refusal);
          return;
        }
      });
}

}  // namespace

ExitStatus bench_command(Session& session) {
  for (const auto& [fidelity, group] : plan(session)) {
    session.results().complete = session.results().complete && time_group(session, group);
  }
  const auto is_cpu_scale = [](const reports::TimingResult& result) {
    return result.subject.op == "scale" && result.subject.backend == "cpu";
  };
  if (session.results().complete && std::ranges::any_of(session.results().timing, is_cpu_scale)) {
    session.results().call_costs = bench::measure_call_costs(session.registry());
  }
  print_timing_tables(session.console().out, session.results());
  if (const std::string& path = session.request().benchmark_out; !path.empty()) {
    reports::write_atomically(path, bench::google_benchmark_json(session.results()));
  }
  return session.conclude();
}

}  // namespace kernelgate::cli
