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
                      std::span<const verify::BackendUnderTest> tested_backends) {
  const reports::Origin& origin = session.results().origin();
  std::string text = fmt::format("{}\n{}\n{}\n", origin.sweep, command, origin.machine.xpu);
  for (const auto& [backend, level] : tested_backends) {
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

}  // namespace

Planned planned(const verify::Case& description, std::optional<std::size_t> group) {
  const verify::MultiCallTest* test = multi_call_test_of(description);
  const int calls =
      placeholder_inputs(description).manner.overlapping_calls ? verify::kCallsThatOverlap : 1;
  return {job_case(description), group, test != nullptr ? test->calls : calls};
}

std::vector<bool> own_shard(Session& session, std::string_view command,
                            std::span<const Planned> cases,
                            std::span<const verify::BackendUnderTest> tested_backends) {
  session.results().origin().sweep = digest_of(session, command, cases, tested_backends);
  std::vector<double> costs;
  std::vector<std::size_t> units;
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const Planned& item = cases[index];
    if (index == 0 || !item.group || item.group != cases[index - 1].group) costs.push_back(0);
    costs.back() += weight_of(item);
    units.push_back(costs.size() - 1);
  }
  const std::vector<bool> members = members_of(session.options().shard, costs);
  std::vector<bool> is_kept(cases.size());
  std::transform(units.begin(), units.end(), is_kept.begin(),
                 [&](std::size_t unit) { return members[unit]; });
  return is_kept;
}

void keep_own_shard(Session& session, std::string_view command, std::vector<verify::Case>& cases,
                    std::span<const verify::BackendUnderTest> tested_backends) {
  keep_own_shard(session, command, cases, tested_backends,
                 [](const verify::Case& description) { return planned(description); });
}

}  // namespace kernelgate::engine
