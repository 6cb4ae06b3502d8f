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
  std::optional<Reply> reply = {};
};

Planned planned(const verify::Case& description, std::optional<std::size_t> group = {});

/// Removes the cases of the other shards. It first adds all the cases and `command` to the digest
/// of the sweep, by which a merge knows the shards of one run.
void keep_own_shard(Session& session, std::string_view command, std::vector<Planned>& cases,
                    std::span<const verify::BackendUnderTest> backends);
void keep_own_shard(Session& session, std::string_view command, std::vector<verify::Case>& cases,
                    std::span<const verify::BackendUnderTest> backends);

}  // namespace kernelgate::engine
