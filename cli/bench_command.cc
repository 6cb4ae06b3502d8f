#include <algorithm>
#include <map>

#include "bench/call_cost.h"
#include "bench/throughput.h"
#include "cli/commands.h"
#include "kernelgate/error.h"
#include "reports/progress.h"
#include "reports/terminal.h"
#include "verify/input_maker.h"
#include "verify/memory_limit.h"

namespace kernelgate::cli {
namespace {

void time_case(Session& session, const verify::Case& description, const verify::Problem& problem,
               const verify::Contender& subject) {
  std::vector<verify::Contender> contenders{subject};
  const auto& baseline = session.registry().backend("eigen");
  if (subject.backend != baseline && subject.backend->traits().device == Device::host) {
    contenders.push_back(verify::contender(baseline));
  }
  bench::Measurement measured = bench::check_and_time(
      problem, contenders, {session.request().threads, session.request().warm_cache});

  const reports::Subject about = subject_of(description.id(), problem, subject.backend->name());
  session.results().accuracy.push_back({about, std::string(name_of(subject.level)),
                                        measured.judgement, session.replay(description, subject)});
  if (!measured.timing) return;
  measured.timing->subject = about;
  session.results().timing.push_back(*measured.timing);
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
    group.cases = session.request().cases.empty()
                      ? bench::select_timed_cases(session.registry(), session.selection(), fidelity)
                      : session.named_cases();
    // Ours, the baseline's and the roofline's.
    constexpr std::size_t kCopies = 3;
    for (const verify::Case& description : group.cases) {
      verify::require_memory(description, kCopies);
    }
  }
  return groups;
}

void time_group(Session& session, const Group& group) {
  const auto& [subjects, cases] = group;
  const bool named = !session.request().operators.empty() || !session.request().cases.empty();
  reports::Progress progress(session.console().terminal, cases.size());
  for (const verify::Case& description : cases) {
    progress.step(description.stem());
    try {
      const verify::Problem problem = make_problem(description, session.results().seed);
      for (const verify::Contender& subject : subjects) {
        time_case(session, description, problem, subject);
      }
    } catch (const ArgumentError& error) {
      if (named) throw;
      session.console().errors << "not timed: " << error.what() << '\n';
    }
  }
}

}  // namespace

ExitStatus bench_command(Session& session) {
  for (const auto& [fidelity, group] : plan(session)) {
    time_group(session, group);
  }
  const auto is_cpu_scale = [](const reports::TimingResult& result) {
    return result.subject.op == "scale" && result.subject.backend == "cpu";
  };
  if (std::ranges::any_of(session.results().timing, is_cpu_scale)) {
    session.results().call_costs = bench::measure_call_costs(session.registry());
  }
  print_timing_tables(session.console().out, session.results());
  return session.conclude();
}

}  // namespace kernelgate::cli
