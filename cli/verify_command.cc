#include <set>

#include "cli/commands.h"
#include "kernelgate/error.h"
#include "reports/progress.h"
#include "reports/terminal.h"
#include "verify/files/case_file.h"
#include "verify/input_maker.h"
#include "verify/memory_limit.h"

namespace kernelgate::cli {
namespace {

using verify::Case;
using verify::CaseGroup;
using verify::Contender;

template <class Replay>
void check_problem(Session& session, const std::string& id, const verify::Problem& problem,
                   const std::vector<Contender>& contenders, const Replay& replay) {
  auto judgements = run_and_judge(problem, contenders, session.request().threads);
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    const Contender& contender = contenders[index];
    session.results().accuracy.push_back({subject_of(id, problem, contender.backend->name()),
                                          std::string(name_of(contender.level)),
                                          std::move(judgements[index]), replay(contender)});
  }
}

void verify_files(Session& session, const std::vector<Contender>& contenders) {
  reports::Progress progress(session.console().terminal, session.request().files.size());
  for (const std::string& path : session.request().files) {
    progress.step(path);
    const verify::Problem problem = verify::read_case_file(session.registry(), path).problem;
    if (!session.wants(*problem.schema, problem.call().dtype(), path)) continue;
    verify::require_memory(problem, contenders.size(), path);
    check_problem(session, "file:" + path, problem, contenders,
                  [&](const Contender& contender) { return session.replay({path}, contender); });
  }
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

std::vector<CaseGroup> plan(const Session& session) {
  if (session.request().cases.empty()) return select_cases(session.registry(), session.selection());
  const CaseGroup named{session.named_cases()};
  for (const Case& description : named.cases) {
    require_same_tensors(description, session.selection().supplied);
  }
  return {named};
}

std::int64_t count_not_finite(const std::vector<Tensor>& list) {
  std::int64_t count = 0;
  for (const Tensor& tensor : list) {
    for (std::int64_t index = 0; index < tensor.elements(); ++index) {
      count += std::isfinite(reference::read<double>(tensor, index)) ? 0 : 1;
    }
  }
  return count;
}

/// A user's value that overflows on conversion makes a case much less telling than it looks.
void note_overflows(const verify::Tensors& supplied, const verify::Problem& problem,
                    std::set<std::string>& notes) {
  for (const auto& [name, list] : supplied) {
    const Tensor& converted = problem.inputs.at(name).front();
    const std::int64_t count = count_not_finite(problem.inputs.at(name)) - count_not_finite(list);
    if (count <= 0) continue;
    notes.insert("note: " + std::to_string(count) + " elements of " + name +
                 " are infinite once rounded to " + std::string(name_of(converted.dtype())));
  }
}

/// Returns why the operator refused the group, if it refused every case.
std::optional<std::string> verify_group(Session& session, const CaseGroup& group,
                                        const std::vector<Contender>& contenders,
                                        reports::Progress& progress, std::set<std::string>& notes) {
  const verify::Tensors& supplied = session.selection().supplied;
  std::optional<std::string> refusal;
  bool accepted_any = false;
  for (const Case& description : group.cases) {
    const std::string id = description.id();
    progress.step(id);
    verify::Problem problem;
    try {
      problem = make_problem(description, session.results().seed, supplied);
    } catch (const ArgumentError& error) {
      // A variant that does not fit the user's shape or tensors is not a case at all.
      if (!group.may_be_refused) throw;
      if (!refusal) refusal = error.what();
      continue;
    }
    if (!accepted_any) note_overflows(supplied, problem, notes);
    accepted_any = true;
    check_problem(session, id, problem, contenders, [&](const Contender& contender) {
      return session.replay(description, contender);
    });
  }
  return accepted_any ? std::nullopt : refusal;
}

/// Whether the user asked by name for what the operator refused in this type.
bool was_asked_for(Session& session, const Case& refused) {
  if (session.request().operators.empty()) return false;
  return !session.request().dtypes.empty() ||
         std::ranges::none_of(session.results().accuracy,
                              [&](const reports::AccuracyResult& result) {
                                return result.subject.op == refused.schema->name;
                              });
}

void verify_generated(Session& session, const std::vector<Contender>& contenders) {
  const std::vector<CaseGroup> groups = plan(session);
  std::size_t total = 0;
  for (const CaseGroup& group : groups) {
    total += group.cases.size();
    for (const Case& description : group.cases) {
      verify::require_memory(description, contenders.size());
    }
  }
  std::vector<std::pair<const Case*, std::string>> refusals;
  std::set<std::string> notes;
  {
    reports::Progress progress(session.console().terminal, total);
    for (const CaseGroup& group : groups) {
      const auto refusal = verify_group(session, group, contenders, progress, notes);
      if (refusal) refusals.emplace_back(&group.cases.front(), *refusal);
    }
  }
  for (const auto& [refused, reason] : refusals) {
    if (was_asked_for(session, *refused)) throw Error(reason);
    notes.insert("not checked in " + std::string(name_of(refused->dtype)) + ": " + reason);
  }
  for (const std::string& note : notes) {
    session.console().errors << note << '\n';
  }
}

}  // namespace

ExitStatus verify_command(Session& session) {
  const std::vector<Contender> contenders = session.contenders(session.registry().backends());
  (session.request().files.empty() ? verify_generated : verify_files)(session, contenders);
  print_accuracy_table(session.console().out, session.results());
  return session.conclude();
}

}  // namespace kernelgate::cli
