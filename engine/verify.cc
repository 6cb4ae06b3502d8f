#include <fmt/format.h>

#include <set>

#include "engine/absent_outputs.h"
#include "engine/diagnosis.h"
#include "engine/plan.h"
#include "engine/session.h"
#include "kernelgate/error.h"
#include "reports/compare/baseline.h"
#include "reports/model/result_file.h"
#include "text/text.h"
#include "verify/execute/memory_limit.h"
#include "verify/files/case_file.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::engine {
namespace {

using verify::BackendUnderTest;
using verify::Case;
using verify::CaseGroup;

/// A device's outputs are also fetched to the host.
std::size_t copies_for(std::span<const BackendUnderTest> backends) {
  const auto on_device = [](const BackendUnderTest& tested) {
    return tested.backend->traits().device != Device::host;
  };
  return backends.size() + (std::ranges::any_of(backends, on_device) ? 1 : 0);
}

Plan plan_files(const Session& session, std::span<const BackendUnderTest> backends) {
  Plan plan;
  for (const std::string& path : session.options().case_files) {
    const verify::CaseInputs inputs = verify::read_case_file(session.operators(), path).inputs;
    if (!session.wants(*inputs.op, inputs.call().dtype(), path)) continue;
    plan.add({job_case(path, inputs)},
             verify::require_memory(inputs.cost(), copies_for(backends), path));
  }
  return plan;
}

/// A case id names a user's tensors by their digest, so a replay can tell if they have changed.
void require_same_tensors(const Case& description, const verify::Tensors& supplied) {
  for (const auto& [name, list] : supplied) {
    const auto option = description.options.find(name);
    if (option == description.options.end() || option->second != verify::fingerprint(list)) {
      throw Error("--input " + name + " is not the tensor that this case was made from");
    }
  }
}

/// An operator that has run in the baseline stays in the run, so that its loss is seen.
verify::Selection selection_beside(const reports::Results& baseline, const Session& session,
                                   std::span<const BackendUnderTest> backends) {
  std::set<std::string, std::less<>> earlier;
  for (const auto& [subject, level, judgement, replay, known] : baseline.accuracy) {
    const auto is_its = [&earlier_case = subject](const BackendUnderTest& tested) {
      return tested.backend->name() == earlier_case.backend;
    };
    if (has_run(judgement.verdict) && std::ranges::any_of(backends, is_its))
      earlier.insert(subject.op);
  }
  verify::Selection selection = session.selection_for(backends);
  if (!selection.offered) return selection;
  selection.offered = [earlier, offered = selection.offered](const Schema& schema, DType dtype) {
    return earlier.contains(schema.name) || offered(schema, dtype);
  };
  return selection;
}

std::vector<CaseGroup> case_groups(const Session& session, const verify::Selection& selection) {
  if (session.options().case_ids.empty()) return select_cases(session.operators(), selection);
  const CaseGroup named{session.named_cases()};
  for (const Case& description : named.cases) {
    require_same_tensors(description, session.selection().supplied);
  }
  return {named};
}

/// Python's default types may leave out some that the operator has.
void note_types_left_out(const Session& session) {
  const verify::Selection& selection = session.selection();
  if (session.options().dtypes_are_named || selection.dtypes.empty()) return;
  for (const verify::Operator* op : selection.operators) {
    std::vector<DType> others = op->schema->dtypes;
    std::erase_if(others,
                  [&](DType dtype) { return std::ranges::count(selection.dtypes, dtype) != 0; });
    if (others.empty()) continue;
    session.environment().note(
        fmt::format("note: {} is checked in {} only where dtype= asks for that", op->name(),
                    listed(others, [](DType dtype) { return name_of(dtype); })));
  }
}

/// Marks the cases that count as evidence for a pass: dense random ones whose inputs have
/// `ordinary_elements`, or else as many elements as the largest such case.
void mark_evidence(Plan& plan, std::span<const Case* const> cases, double ordinary_elements) {
  std::vector<std::optional<double>> elements;
  std::map<std::pair<const verify::Operator*, DType>, double> largest;
  for (const Case* description : cases) {
    elements.emplace_back();
    if (description->data != verify::patterns_for(description->dtype).data() ||
        multi_call_test_of(*description) != nullptr)
      continue;
    const verify::CaseInputs inputs = placeholder_inputs(*description);
    if (!inputs.placement.layouts.empty() || inputs.manner != verify::Manner()) continue;
    const double count =
        cost_of(*description).input_bytes / static_cast<double>(size_of(description->dtype));
    elements.back() = count;
    double& most = largest[{description->op, description->dtype}];
    most = std::max(most, count);
  }
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const double least =
        std::min(ordinary_elements, largest[{cases[index]->op, cases[index]->dtype}]);
    plan.cases[index].on.subject.is_evidence = elements[index] >= least;
  }
}

Plan plan_generated(const Session& session, std::span<const BackendUnderTest> backends,
                    const reports::Results& baseline) {
  Plan plan;
  note_types_left_out(session);
  const std::vector<CaseGroup> groups =
      case_groups(session, selection_beside(baseline, session, backends));
  std::vector<const Case*> cases;
  for (std::size_t group = 0; group < groups.size(); ++group) {
    if (!groups[group].note.empty()) session.environment().note(groups[group].note);
    for (const Case& description : groups[group].cases) {
      cases.push_back(&description);
      plan.add(
          planned(description, groups[group].may_be_refused ? std::optional(group) : std::nullopt),
          verify::require_memory(cost_of(description), copies_for(backends), description.stem()));
    }
  }
  // A shape that the user has named is ordinary to them.
  constexpr double kOrdinaryElements = 256;
  mark_evidence(plan, cases, session.options().shapes.empty() ? kOrdinaryElements : 0);
  return plan;
}

/// Whether the user asked by name for what the operator refused in this type.
bool was_asked_for(Session& session, const reports::Subject& refused) {
  if (session.options().operators.empty() || !session.results().complete) return false;
  if (!session.options().dtypes.empty()) return true;
  // Another shard may have a type that the operator takes.
  return session.options().shard.count == 1 &&
         std::ranges::none_of(session.results().accuracy,
                              [&](const reports::AccuracyResult& result) {
                                return result.subject.op == refused.op;
                              });
}

/// Enters the verdicts in the results, and tells the user of any group that was refused whole.
void gather(Session& session, Plan& plan, std::span<const BackendUnderTest> backends) {
  std::set<std::string> notes;
  std::set<std::optional<std::size_t>> accepted;
  std::map<std::optional<std::size_t>, std::pair<reports::Subject, std::string>> refused;
  std::map<std::optional<std::size_t>, std::size_t> refusals;
  for (Planned& item : plan.cases) {
    if (!item.reply) continue;
    Reply& reply = *item.reply;
    const reports::Subject& subject = item.on.subject;
    if (!reply.refusal.empty()) {
      refused.try_emplace(item.group, subject, reply.refusal);
      ++refusals[item.group];
      continue;
    }
    accepted.insert(item.group);
    notes.insert(reply.notes.begin(), reply.notes.end());
    for (std::size_t index = 0; index < backends.size(); ++index) {
      session.results().accuracy.push_back(
          session.result_of(subject, backends[index], std::move(reply.judgements[index])));
    }
  }
  for (const auto& [group, first] : refused) {
    if (accepted.contains(group) && !first.first.definition.empty()) {
      notes.insert(fmt::format("note: {} cases were left out for their inputs. The first, {}: {}",
                               refusals[group], first.first.id, first.second));
    }
    if (accepted.contains(group)) continue;
    if (was_asked_for(session, first.first)) throw Error(first.second);
    notes.insert("not checked in " + first.first.dtype + ": " + first.second);
  }
  for (const std::string& note : notes) {
    session.environment().note(note);
  }
}

/// Without --baseline this gives empty results, which excuse no failure.
reports::Results read_baseline(const Session& session, std::span<const BackendUnderTest> backends) {
  const std::string& path = session.options().baseline;
  if (path.empty()) return {};
  reports::Results baseline = reports::read_result_file(path);
  const auto is_in_it = [&](const BackendUnderTest& tested) {
    return is_baseline_for(baseline, tested.backend->name(), name_of(tested.level));
  };
  if (std::ranges::none_of(backends, is_in_it)) {
    session.environment().note(foreign_baseline_note(baseline));
  }
  if (const std::uint64_t seed = baseline.origin().seed; seed != session.options().seed) {
    session.environment().note(fmt::format(
        "note: the baseline is of seed {}. With another, a known fault may show as a new failure",
        seed));
  }
  return baseline;
}

void note_other_definition(Session& session, const reports::Results& baseline) {
  for (const std::string_view op : redefined_operators(baseline, session.results())) {
    session.environment().note(fmt::format(
        "note: the baseline has another definition of {}, and excuses nothing where they differ",
        op));
  }
}

}  // namespace

reports::Results run_verify(const Options& options, const RunEnvironment& environment) {
  Session session(options, environment);
  const Registry& registry = session.registry();
  // The huge cases fit in memory for one backend at a time.
  const bool is_huge = session.selection().sweep.profile == verify::Profile::huge;
  const std::vector<BackendUnderTest> backends = session.tested_backends(
      is_huge ? std::span(&registry.backend("cpu"), 1) : registry.backends());
  const reports::Results baseline = read_baseline(session, backends);
  Plan plan = options.case_files.empty() ? plan_generated(session, backends, baseline)
                                         : plan_files(session, backends);
  keep_own_shard(session, "verify", plan.cases, backends);
  carry_out(session, plan, backends);
  gather(session, plan, backends);
  fail_absent_outputs(session, backends);
  note_other_definition(session, baseline);
  if (!options.baseline.empty()) apply_baseline(baseline, session.results());
  if (!options.stops_at_a_failure) diagnose(session, backends, baseline);
  return session.finish();
}

}  // namespace kernelgate::engine
