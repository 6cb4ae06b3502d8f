#include <set>

#include "cli/commands.h"
#include "cli/diagnosis.h"
#include "cli/sharding.h"
#include "kernelgate/error.h"
#include "reports/changes.h"
#include "reports/progress.h"
#include "reports/result_file.h"
#include "reports/terminal.h"
#include "verify/files/case_file.h"
#include "verify/input_maker.h"
#include "verify/memory_limit.h"

namespace kernelgate::cli {
namespace {

using verify::Case;
using verify::CaseGroup;
using verify::Contender;

struct Plan {
  struct Item {
    Planned planned;
    std::optional<Reply> reply = {};
  };
  std::vector<Item> items;
  /// How many of its cases fit in memory at once.
  double most_at_once = std::numeric_limits<double>::infinity();

  void add(Item item, double times_that_it_fits) {
    items.push_back(std::move(item));
    most_at_once = std::min(most_at_once, times_that_it_fits);
  }
};

/// A device's outputs are also fetched to the host.
std::size_t copies_for(std::span<const Contender> contenders) {
  const auto on_device = [](const Contender& one) {
    return one.backend->traits().device != Device::host;
  };
  return contenders.size() + (std::ranges::any_of(contenders, on_device) ? 1 : 0);
}

Plan plan_files(const Session& session, std::span<const Contender> contenders) {
  Plan plan;
  for (const std::string& path : session.request().files) {
    const verify::Problem problem = verify::read_case_file(session.registry(), path).problem;
    if (!session.wants(*problem.schema, problem.call().dtype(), path)) continue;
    plan.add({{subject_of(path, problem)}},
             verify::require_memory(problem, copies_for(contenders), path));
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

std::vector<CaseGroup> case_groups(const Session& session, std::span<const Contender> contenders) {
  if (session.request().cases.empty()) {
    return select_cases(session.registry(), session.selection_for(contenders));
  }
  const CaseGroup named{session.named_cases()};
  for (const Case& description : named.cases) {
    require_same_tensors(description, session.selection().supplied);
  }
  return {named};
}

Plan plan_generated(const Session& session, std::span<const Contender> contenders) {
  Plan plan;
  const std::vector<CaseGroup> groups = case_groups(session, contenders);
  for (std::size_t group = 0; group < groups.size(); ++group) {
    for (const Case& description : groups[group].cases) {
      plan.add({planned(description,
                        groups[group].may_be_refused ? std::optional(group) : std::nullopt)},
               verify::require_memory(description, copies_for(contenders)));
    }
  }
  return plan;
}

void carry_out(Session& session, Plan& plan, std::span<const Contender> contenders) {
  reports::Progress progress(session.console().terminal, plan.items.size());
  session.results().complete = session.dispatcher().share(
      plan.items.size(), plan.most_at_once,
      [&](std::size_t index, const Dispatcher::Submit& submit) {
        Plan::Item& item = plan.items[index];
        progress.step(item.planned.subject.id);
        const Reply& reply = item.reply.emplace(
            submit({Task::check, item.planned.subject, entrants_of(contenders)}));
        if (!reply.refusal.empty() && !item.planned.group) throw Error(reply.refusal);
      });
}

/// Whether the user asked by name for what the operator refused in this type.
bool was_asked_for(Session& session, const reports::Subject& refused) {
  if (session.request().operators.empty() || !session.results().complete) return false;
  if (!session.request().dtypes.empty()) return true;
  // Another shard may have a type that the operator takes.
  return session.request().shard.count == 1 &&
         std::ranges::none_of(session.results().accuracy,
                              [&](const reports::AccuracyResult& result) {
                                return result.subject.op == refused.op;
                              });
}

/// Enters the verdicts in the results, and tells the user of any group that was refused whole.
void gather(Session& session, Plan& plan, std::span<const Contender> contenders) {
  std::set<std::string> notes;
  std::set<std::optional<std::size_t>> accepted;
  std::map<std::optional<std::size_t>, std::pair<reports::Subject, std::string>> refused;
  for (Plan::Item& item : plan.items) {
    if (!item.reply) continue;
    Reply& reply = *item.reply;
    const auto& [subject, group, is_study] = item.planned;
    if (!reply.refusal.empty()) {
      refused.try_emplace(group, subject, reply.refusal);
      continue;
    }
    accepted.insert(group);
    notes.insert(reply.notes.begin(), reply.notes.end());
    for (std::size_t index = 0; index < contenders.size(); ++index) {
      session.results().accuracy.push_back(
          session.result_of(subject, contenders[index], std::move(reply.judgements[index])));
    }
  }
  for (const auto& [group, first] : refused) {
    if (accepted.contains(group)) continue;
    if (was_asked_for(session, first.first)) throw Error(first.second);
    notes.insert("not checked in " + first.first.dtype + ": " + first.second);
  }
  for (const std::string& note : notes) {
    session.console().errors << note << '\n';
  }
}

/// No failure is known without a path.
reports::Results read_baseline(const Session& session, std::span<const Contender> contenders) {
  const std::string& path = session.request().baseline;
  if (path.empty()) return {};
  reports::Results baseline = reports::read_result_file(path);
  const auto is_of_this_run = [&](const reports::AccuracyResult& result) {
    return std::ranges::any_of(contenders, [&](const Contender& one) {
      return one.backend->name() == result.subject.backend && name_of(one.level) == result.level;
    });
  };
  if (!baseline.accuracy.empty() && std::ranges::none_of(baseline.accuracy, is_of_this_run)) {
    session.console().errors << "note: the baseline excuses nothing here. It is of "
                             << baseline.accuracy[0].subject.backend << " at "
                             << baseline.accuracy[0].level << '\n';
  }
  return baseline;
}

}  // namespace

ExitStatus verify_command(Session& session) {
  const Registry& registry = session.registry();
  // The huge cases fit in memory for one backend at a time.
  const bool is_huge = session.selection().profile == verify::Profile::huge;
  const std::vector<Contender> contenders =
      session.contenders(is_huge ? std::span(&registry.backend("cpu"), 1) : registry.backends());
  Plan plan = (session.request().files.empty() ? plan_generated : plan_files)(session, contenders);
  keep_own_shard(session, plan.items, contenders, &Plan::Item::planned);
  const reports::Results baseline = read_baseline(session, contenders);
  carry_out(session, plan, contenders);
  gather(session, plan, contenders);
  apply_baseline(baseline, session.results());
  diagnose(session, contenders);
  print_accuracy_table(session.console().out, session.results());
  return session.conclude();
}

}  // namespace kernelgate::cli
