// Splitting a run among machines, and putting results together again.
#pragma once

#include <optional>
#include <span>

#include "reports/model/results.h"

namespace kernelgate::reports {

inline constexpr int kMostShards = 10'000;

/// Reads `2/4`. Nothing unless 1 ≤ index ≤ count ≤ kMostShards.
std::optional<Shard> parse_shard(std::string_view text);
std::string to_string(const Shard& shard);

/// Whether each item belongs to `shard`. The shards get nearly equal costs, and each item once.
std::vector<bool> members_of(const Shard& shard, std::span<const double> costs);

/// Merges unrelated runs, such as those of several tests.
Results side_by_side(std::vector<Results> runs);

/// Reads and merges the result files of any runs and shards. Throws std::runtime_error, naming the
/// files, for a shard that is missing or from another run, and for results that are there twice.
Results read_merged(std::span<const std::string> files);

}  // namespace kernelgate::reports
