#include "engine/sharding.h"

#include <fmt/format.h>

#include "engine/libraries.h"
#include "reports/model/shards.h"
#include "text/hash.h"
#include "verify/multi_call/multi_call_test.h"

namespace kernelgate::engine {
namespace {

/// Estimates a case's cost, in units of one arithmetic operation.
double weight_of(const Planned& item) {
  constexpr double kOfAnyCase = 5e3;
  constexpr double kOfAMultiCallTest = 1e6;
  return item.on.operations + (item.calls > 1 ? kOfAMultiCallTest : kOfAnyCase);
}

std::string digest_of(Session& session, std::string_view command, std::span<const Planned> cases,
                      std::span<const verify::BackendUnderTest> backends) {
  const reports::Origin& origin = session.results().origin();
  std::string text = fmt::format("{}\n{}\n{}\n", origin.sweep, command, origin.machine.xpu);
  for (const auto& [backend, level] : backends) {
    text += fmt::format("{} {}\n", backend->name(), name_of(level));
  }
  for (const std::string& path : session.options().plugins) {
    text += fmt::format("{}\n", digest_of_library(path));
  }
  for (const Planned& item : cases) {
    text += item.on.subject.id + item.on.subject.definition + '\n';
  }
  return fmt::format("{:016x}", stable_hash(text));
}

/// `plans` describes each of the items.
template <class Item>
void keep_shard(const reports::Shard& shard, std::span<const Planned> plans,
                std::vector<Item>& items) {
  std::vector<double> costs;
  std::vector<std::size_t> units;
  for (std::size_t index = 0; index < plans.size(); ++index) {
    const Planned& plan = plans[index];
    if (index == 0 || !plan.group || plan.group != plans[index - 1].group) costs.push_back(0);
    costs.back() += weight_of(plan);
    units.push_back(costs.size() - 1);
  }
  const std::vector<bool> members = members_of(shard, costs);
  std::vector<Item> kept;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (members[units[index]]) kept.push_back(std::move(items[index]));
  }
  items = std::move(kept);
}

}  // namespace

Planned planned(const verify::Case& description, std::optional<std::size_t> group) {
  const verify::MultiCallTest* test = multi_call_test_of(description);
  const int calls =
      placeholder_inputs(description).manner.overlapping_calls ? verify::kCallsThatOverlap : 1;
  return {job_case(description), group, test != nullptr ? test->calls : calls};
}

void keep_own_shard(Session& session, std::string_view command, std::vector<Planned>& cases,
                    std::span<const verify::BackendUnderTest> backends) {
  session.results().origin().sweep = digest_of(session, command, cases, backends);
  keep_shard(session.options().shard, cases, cases);
}

void keep_own_shard(Session& session, std::string_view command, std::vector<verify::Case>& cases,
                    std::span<const verify::BackendUnderTest> backends) {
  std::vector<Planned> plans(cases.size());
  std::ranges::transform(cases, plans.begin(), [](const auto& item) { return planned(item); });
  session.results().origin().sweep = digest_of(session, command, plans, backends);
  keep_shard(session.options().shard, plans, cases);
}

}  // namespace kernelgate::engine
