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
    if (!session.wants(*problem.schema, problem.call().dtype())) continue;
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

/// Returns why the operator refused the group, if it refused every case.
std::optional<std::string> verify_group(Session& session, const CaseGroup& group,
                                        const std::vector<Contender>& contenders,
                                        reports::Progress& progress) {
  std::optional<std::string> refusal;
  bool accepted_any = false;
  for (const Case& description : group.cases) {
    const std::string id = description.id();
    progress.step(id);
    verify::Problem problem;
    try {
      problem = make_problem(description, session.results().seed, session.selection().supplied);
    } catch (const ArgumentError& error) {
      // A variant that does not fit the user's shape or tensors is not a case at all.
      if (!group.may_be_refused) throw;
      if (!refusal) refusal = error.what();
      continue;
    }
    accepted_any = true;
    check_problem(session, id, problem, contenders, [&](const Contender& contender) {
      return session.replay(description, contender);
    });
  }
  return accepted_any ? std::nullopt : refusal;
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
  std::set<std::string> refusals;
  {
    reports::Progress progress(session.console().terminal, total);
    for (const CaseGroup& group : groups) {
      const auto refusal = verify_group(session, group, contenders, progress);
      if (refusal && !session.request().operators.empty()) throw Error(*refusal);
      if (refusal) refusals.insert(*refusal);
    }
  }
  for (const std::string& refusal : refusals) {
    session.console().errors << "not checked: " << refusal << '\n';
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
