#include <algorithm>
#include <map>

#include "bench/call_cost.h"
#include "bench/throughput.h"
#include "engine/session.h"
#include "engine/sharding.h"
#include "kernelgate/error.h"
#include "reports/render/progress.h"
#include "verify/execute/external_backend.h"
#include "verify/execute/memory_limit.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::engine {
namespace {

/// The subject, then those that it is timed beside: our own kernels if it is a user's, the
/// baseline, and those that --peer names.
std::vector<verify::BackendUnderTest> with_peers(const Session& session,
                                                 const verify::BackendUnderTest& subject) {
  const Backend::Traits& traits = subject.backend->traits();
  std::vector<std::string_view> names;
  if (verify::is_external(*subject.backend))
    names.push_back(verify::own_backend_for(traits.device));
  if (traits.device == Device::host) names.emplace_back("eigen");
  names.insert(names.end(), session.options().peers.begin(), session.options().peers.end());

  std::vector<verify::BackendUnderTest> backends{subject};
  for (const std::string_view name : names) {
    const auto& peer = session.registry().backend(name);
    if (std::ranges::count(backends, peer, &verify::BackendUnderTest::backend) != 0) continue;
    if (peer->traits().device != traits.device || peer->traits().fidelity != Fidelity::hardware) {
      throw Error(peer->name() + " cannot be a peer of " + traits.name +
                  ": both must run on the same hardware");
    }
    backends.push_back(verify::under_test(peer));
  }
  return backends;
}

/// Returns why the operator refuses the case, if it does.
std::string time_case(Session& session, const verify::Case& description,
                      const verify::BackendUnderTest& subject, const Dispatcher::Submit& submit) {
  const std::vector<BackendName> backends = names_of(with_peers(session, subject));
  const JobCase on = job_case(description);
  Reply reply = submit({Task::time, on, backends});
  if (!reply.refusal.empty()) return reply.refusal;
  for (std::size_t peer = 1; reply.timing && peer < backends.size(); ++peer) {
    const reports::Judgement& judgement = reply.judgements[peer];
    if (judgement.verdict != reports::Verdict::crash &&
        judgement.verdict != reports::Verdict::timeout) {
      continue;
    }
    session.environment().note("note: peer " + backends[peer].backend + " is not timed on " +
                               description.stem() + ": " + judgement.message);
  }
  reports::Results& results = session.results();
  results.accuracy.push_back(session.result_of(on.subject, subject, reply.judgements.front()));
  if (reply.timing) {
    reply.timing->subject = results.accuracy.back().subject;
    results.timing.push_back(*reply.timing);
  }
  return {};
}

/// Backends whose times can be set side by side, and their cases.
struct Group {
  std::vector<verify::BackendUnderTest> subjects;
  std::vector<verify::Case> cases;
};

std::map<Fidelity, Group> plan_timing(Session& session) {
  std::map<Fidelity, Group> groups;
  for (const auto& subject :
       session.tested_backends(std::span(&session.registry().backend("cpu"), 1))) {
    const Fidelity fidelity = subject.backend->traits().fidelity;
    if (fidelity == Fidelity::simulated) {
      throw Error("backend " + subject.backend->name() + " is simulated, and is never timed");
    }
    groups[fidelity].subjects.push_back(subject);
  }
  for (auto& [fidelity, group] : groups) {
    group.cases = session.timed_cases(group.subjects, fidelity);
    for (const verify::BackendUnderTest& subject : group.subjects) {
      // Each backend has a copy of the tensors, and so does the roofline.
      const std::size_t copies = with_peers(session, subject).size() + 1;
      for (const verify::Case& description : group.cases) {
        verify::require_memory(cost_of(description), copies, description.stem());
      }
    }
    keep_own_shard(session, "bench", group.cases, group.subjects);
  }
  return groups;
}

bool time_group(Session& session, const Group& group) {
  reports::Progress progress(session.environment().terminal, group.cases.size());
  return session.dispatcher().share(
      group.cases.size(), 1, [&](std::size_t index, const Dispatcher::Submit& submit) {
        progress.step(group.cases[index].stem());
        for (const verify::BackendUnderTest& subject : group.subjects) {
          const std::string refusal = time_case(session, group.cases[index], subject, submit);
          if (refusal.empty()) continue;
          session.pass_over(refusal);
          return;
        }
      });
}

}  // namespace

reports::Results run_bench(const Options& options, const RunEnvironment& environment) {
  Session session(options, environment, IdleThreads::as_usual);
  reports::Results& results = session.results();
  for (const auto& [fidelity, group] : plan_timing(session)) {
    results.complete = results.complete && time_group(session, group);
  }
  if (results.complete)
    results.call_costs = bench::measure_call_costs(session.registry(), results.timing);
  return session.finish();
}

}  // namespace kernelgate::engine
