// Which cases fall to the shard that the options name.
#pragma once

#include "engine/session.h"

namespace kernelgate::engine {

struct Planned {
  JobCase on;
  /// The cases made from one shape or tensor of the user's form a group, and this is its position.
  /// The operator may refuse some of them, and the user is told only if it refuses all, so a group
  /// is never split between shards.
  std::optional<std::size_t> group = {};
  /// About how many calls it makes, where an ordinary case counts as one.
  int calls = 1;
};

Planned planned(const verify::Case& description, std::optional<std::size_t> group = {});

/// Whether each case is this shard's. It also enters them and `command` in the digest of the sweep,
/// by which a merge knows the shards of one run.
std::vector<bool> own_shard(Session& session, std::string_view command,
                            std::span<const Planned> cases,
                            std::span<const verify::BackendUnderTest> tested_backends);

/// Removes the items of the other shards.
template <class Item, class ToPlanned>
void keep_own_shard(Session& session, std::string_view command, std::vector<Item>& items,
                    std::span<const verify::BackendUnderTest> tested_backends,
                    const ToPlanned& to_planned) {
  std::vector<Planned> cases(items.size());
  std::ranges::transform(items, cases.begin(), to_planned);
  const std::vector<bool> is_kept = own_shard(session, command, cases, tested_backends);
  std::vector<Item> kept;
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (is_kept[index]) kept.push_back(std::move(items[index]));
  }
  items = std::move(kept);
}

void keep_own_shard(Session& session, std::string_view command, std::vector<verify::Case>& cases,
                    std::span<const verify::BackendUnderTest> tested_backends);

}  // namespace kernelgate::engine
