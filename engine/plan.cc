#include "engine/plan.h"

#include <fmt/format.h>

#include <mutex>

#include "engine/entrants.h"
#include "engine/time_budget.h"
#include "reports/render/progress.h"

namespace kernelgate::engine {
namespace {

using verify::BackendUnderTest;

void pass_over_the_rest(Plan& plan, std::size_t backends, std::string_view reason) {
  const auto left_out = reports::Judgement().skip(reports::Verdict::unavailable, reason);
  for (Planned& item : plan.cases) {
    if (!item.reply) item.reply = {std::vector(backends, left_out)};
  }
}

bool was_computed(const reports::Judgement& judgement) {
  return has_run(judgement.verdict) && judgement.verdict != reports::Verdict::crash;
}

bool is_interpreted(const Reply& reply) {
  return std::ranges::any_of(reply.seen,
                             [](const auto& seen) { return seen.second.is_interpreted; });
}

/// Runs the case at a position in the plan.
using CheckCase = std::function<const Reply&(std::size_t, const Dispatcher::Submit&)>;

/// This and check_within_budget() return false if the run was interrupted.
bool check_in_order(Session& session, Plan& plan, const CheckCase& check) {
  const Options& options = session.options();
  const bool may_choose = options.budget == 0 && options.profile == verify::Profile::quick &&
                          options.case_ids.empty() && options.case_files.empty();
  // Only a Python function is interpreted, and its cases take turns on one thread.
  std::vector<bool> is_chosen;
  const auto work = [&](std::size_t index, const Dispatcher::Submit& submit) {
    if (!is_chosen.empty() && !is_chosen[index]) return;
    if (is_interpreted(check(index, submit)) && may_choose && is_chosen.empty())
      is_chosen = cases_for_an_interpreter(plan.cases);
  };
  return session.dispatcher().share(plan.cases.size(), plan.most_at_once, work);
}

bool check_within_budget(Session& session, Plan& plan, const CheckCase& check) {
  TimeBudget budget(plan.cases, session.options().budget);
  std::mutex mutex;
  // The clock starts at the first reply, so that imports and compilation use none of the budget.
  std::optional<Stopwatch> whole;
  const auto work = [&](std::size_t /*turn*/, const Dispatcher::Submit& submit) {
    std::unique_lock lock(mutex);
    const std::optional<std::size_t> index = budget.next(whole ? whole->seconds() : 0);
    if (!index) return;
    const bool is_warm = whole.has_value();
    lock.unlock();
    const Stopwatch this_case;
    const Reply& reply = check(*index, submit);
    lock.lock();
    if (!whole) whole.emplace();
    if (is_warm && std::ranges::any_of(reply.judgements, was_computed)) {
      budget.record(*index, this_case.seconds());
    }
  };
  return session.dispatcher().share(plan.cases.size(), plan.most_at_once, work);
}

}  // namespace

void carry_out(Session& session, Plan& plan, std::span<const BackendUnderTest> backends) {
  const RunEnvironment& environment = session.environment();
  reports::Progress progress(environment.terminal, plan.cases.size(), environment.log);
  using enum Entrants::OnFailure;
  Entrants entrants(backends, session.options().stops_at_a_failure ? leave : stay);
  const auto check = [&](std::size_t index, const Dispatcher::Submit& submit) -> const Reply& {
    Planned& item = plan.cases[index];
    progress.step(item.on.subject.id);
    const Reply& reply = item.reply.emplace(entrants.enter({Task::check, item.on}, submit));
    if (!reply.refusal.empty() && !item.group) throw Error(reply.refusal);
    return reply;
  };
  const double seconds = session.options().budget;
  const bool has_budget = seconds > 0 && std::isfinite(seconds);
  session.results().complete =
      (has_budget ? check_within_budget : check_in_order)(session, plan, check);
  if (!session.results().complete) return;
  pass_over_the_rest(plan, backends.size(),
                     has_budget ? fmt::format("the budget of {:g} s had no room for them", seconds)
                                : "they are not in the smaller set that an interpreter gets");
}

}  // namespace kernelgate::engine
