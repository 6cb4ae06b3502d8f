#include <algorithm>
#include <map>

#include "bench/call_cost.h"
#include "bench/google_json.h"
#include "bench/throughput.h"
#include "cli/commands.h"
#include "cli/sharding.h"
#include "kernelgate/error.h"
#include "reports/atomic_file.h"
#include "reports/progress.h"
#include "reports/terminal.h"
#include "verify/memory_limit.h"
#include "verify/plugins/lodger.h"

namespace kernelgate::cli {
namespace {

/// The subject, then those that it is timed beside: the baseline and, for a user's kernels,
/// our own.
std::vector<verify::Contender> with_peers(const Session& session,
                                          const verify::Contender& subject) {
  const Device device = subject.backend->traits().device;
  std::vector<verify::Contender> contenders{subject};
  if (verify::is_lodger(*subject.backend)) {
    contenders.push_back(
        verify::contender(session.registry().backend(verify::own_backend_for(device))));
  }
  const auto& baseline = session.registry().backend("eigen");
  if (subject.backend != baseline && device == Device::host) {
    contenders.push_back(verify::contender(baseline));
  }
  return contenders;
}

/// Returns why the operator refuses the case, if it does.
std::string time_case(Session& session, const verify::Case& description,
                      const verify::Contender& subject, const Dispatcher::Submit& submit) {
  Reply reply =
      submit({Task::time, subject_of(description), entrants_of(with_peers(session, subject))});
  if (!reply.refusal.empty()) return reply.refusal;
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
