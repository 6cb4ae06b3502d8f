#include "reports/model/shards.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <numeric>
#include <utility>

#include "reports/model/result_file.h"
#include "reports/model/summary.h"

namespace kernelgate::reports {
namespace {

struct NamedResults {
  std::string file;
  Results results;
};

/// How the runs of two shards differ; empty if they are of one run. Their machines may differ.
std::string mismatch(const Results& a, const Results& b) {
  const auto differ = [](std::string_view what, const auto& left, const auto& right) {
    return left == right ? "" : fmt::format("{} {} against {}", what, left, right);
  };
  const Origin& left = a.origin();
  const Origin& right = b.origin();
  for (const std::string& difference :
       {differ("a shard count of", a.shard.count, b.shard.count),
        differ("seed", left.seed, right.seed), differ("profile", left.profile, right.profile),
        differ("version", left.build.version, right.build.version),
        differ("commit", left.build.commit, right.build.commit)}) {
    if (!difference.empty()) return difference;
  }
  return left.sweep == right.sweep ? "" : "other cases, backends, levels or builds of a plug-in";
}

void require_all_shards(const NamedResults& given, std::span<const NamedResults> parts) {
  const Shard& shard = given.results.shard;
  std::vector<const NamedResults*> found(shard.count);
  for (const NamedResults& part : parts) {
    if (!mismatch(part.results, given.results).empty()) continue;
    if (const NamedResults* earlier = std::exchange(found[part.results.shard.index - 1], &part)) {
      throw std::runtime_error(fmt::format("shard {} is there twice: {} and {}",
                                           to_string(part.results.shard), earlier->file,
                                           part.file));
    }
  }
  const auto gap = std::ranges::find(found, nullptr);
  if (gap == found.end()) return;
  const Shard missing{static_cast<int>(gap - found.begin()) + 1, shard.count};
  std::string message =
      fmt::format("shard {} of the run in {} is missing", to_string(missing), given.file);
  for (const NamedResults& part : parts) {
    if (part.results.shard.index != missing.index || part.results.shard.count == 1) continue;
    message +=
        fmt::format(". {} does not match it: {}", part.file, mismatch(part.results, given.results));
  }
  throw std::runtime_error(message);
}

void require_no_repeat(const NamedResults& a, const NamedResults& b) {
  if (a.results.shard.count > 1 && b.results.shard.count > 1) return;
  // A file without a digest says too little to be told from another run on the same machine.
  const auto is_in_b = [&](const Origin& origin) {
    return std::ranges::count(b.results.origins, origin) != 0 && !origin.sweep.empty();
  };
  if (a.file == b.file || std::ranges::any_of(a.results.origins, is_in_b)) {
    throw std::runtime_error(fmt::format("one run is there twice: in {} and {}", a.file, b.file));
  }
}

void append(Results& whole, Results part) {
  std::vector<std::size_t> places;
  for (const Origin& origin : part.origins) {
    places.push_back(std::ranges::find(whole.origins, origin) - whole.origins.begin());
    if (places.back() == whole.origins.size()) whole.origins.push_back(origin);
  }
  const auto move_all = [&places](auto& from, auto& to) {
    for (auto& entry : from) {
      entry.subject.origin = places[entry.subject.origin];
      to.push_back(std::move(entry));
    }
  };
  move_all(part.accuracy, whole.accuracy);
  move_all(part.timing, whole.timing);
  move_all(part.comparisons, whole.comparisons);
  move_all(part.changes, whole.changes);
  for (FailureGroup& group : part.failures) {
    group.example.subject.origin = places[group.example.subject.origin];
    whole.failures.push_back(std::move(group));
  }
  if (whole.call_costs.empty()) whole.call_costs = std::move(part.call_costs);
  whole.complete = whole.complete && part.complete;
}

}  // namespace

std::optional<Shard> parse_shard(std::string_view text) {
  Shard shard{0, 0};
  const std::string_view count = text.substr(text.find('/') + 1);
  std::from_chars(text.begin(), text.end(), shard.index);
  std::from_chars(count.begin(), count.end(), shard.count);
  const bool fits = 1 <= shard.index && shard.index <= shard.count && shard.count <= kMostShards;
  return fits && to_string(shard) == text ? std::optional(shard) : std::nullopt;
}

std::string to_string(const Shard& shard) {
  return fmt::format("{}/{}", shard.index, shard.count);
}

std::vector<bool> members_of(const Shard& shard, std::span<const double> costs) {
  // The costliest item that is left goes to the shard that has least. Items of one cost are so
  // dealt out in turn, which also evens out what their costs leave unsaid.
  std::vector<std::size_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t item) { return std::pair(-costs[item], item); });
  std::vector<double> loads(shard.count);
  std::vector<bool> members(costs.size());
  for (const std::size_t item : order) {
    const auto lightest = std::ranges::min_element(loads);
    *lightest += costs[item];
    members[item] = lightest - loads.begin() == shard.index - 1;
  }
  return members;
}

Results side_by_side(std::vector<Results> runs) {
  Results whole{.origins = {}};
  for (Results& run : runs) {
    append(whole, std::move(run));
  }
  regroup_failures(whole);
  return whole;
}

Results read_merged(std::span<const std::string> files) {
  std::vector<NamedResults> parts;
  for (const std::string& file : files) {
    parts.push_back({file, read_result_file(file)});
  }
  for (const NamedResults& part : parts) {
    if (part.results.shard.count > 1) require_all_shards(part, parts);
    for (const NamedResults& earlier : std::span(parts).first(&part - parts.data())) {
      require_no_repeat(earlier, part);
    }
  }
  std::vector<Results> runs(parts.size());
  std::ranges::transform(parts, runs.begin(),
                         [](NamedResults& part) { return std::move(part.results); });
  return side_by_side(std::move(runs));
}

}  // namespace kernelgate::reports
