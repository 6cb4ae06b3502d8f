#include "reports/model/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <sstream>

namespace kernelgate::reports {
namespace {

using Members = std::vector<const AccuracyResult*>;
using Names = std::set<std::string>;

constexpr std::size_t kMostListed = 3;

/// The data pattern and the options in a generated case's id. A case file has neither.
struct Traits {
  std::string data;
  Names options;

  explicit Traits(const Subject& subject) {
    if (!subject.file.empty()) return;
    constexpr int kDataField = 3;
    std::istringstream fields(subject.id);
    std::string field;
    for (int index = 0; std::getline(fields, field, '/'); ++index) {
      if (index == kDataField) data = field;
      if (index > kDataField) options.insert(field);
    }
  }
};

/// The types and data patterns that any of some cases has, and the options that all have.
struct Spread {
  Names dtypes;
  Names data;
  Names options;

  explicit Spread(const Members& members) : options(Traits(members.front()->subject).options) {
    for (const AccuracyResult* member : members) {
      const Traits traits(member->subject);
      dtypes.insert(member->subject.dtype);
      data.insert(traits.data);
      std::erase_if(options,
                    [&](const std::string& option) { return !traits.options.contains(option); });
    }
  }
};

/// What sets the failures apart from all the cases that their kernel ran.
std::string in_common(const Members& failed, const Members& ran) {
  if (failed.size() == 1) return {};
  Spread failing(failed);
  const Spread all(ran);
  std::vector<std::string> parts;
  if (failing.dtypes != all.dtypes)
    parts.push_back(fmt::format("{}", fmt::join(failing.dtypes, " or ")));
  if (failing.data != all.data && failing.data.size() <= kMostListed) {
    parts.push_back(fmt::format("{} data", fmt::join(failing.data, " or ")));
  }
  std::ranges::set_difference(failing.options, all.options, std::back_inserter(parts));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string commonest_patterns(const Members& failed) {
  if (failed.size() == 1) return {};
  std::map<std::string, int> counts;
  for (const AccuracyResult* member : failed) {
    if (const auto& worst = member->judgement.worst) ++counts[worst->pattern];
  }
  std::vector<std::pair<std::string, int>> ranked(counts.begin(), counts.end());
  std::ranges::sort(ranked, {},
                    [](const auto& entry) { return std::pair(-entry.second, entry.first); });
  ranked.resize(std::min(ranked.size(), kMostListed));
  std::vector<std::string> parts;
  parts.reserve(ranked.size());
  for (const auto& [pattern, count] : ranked) {
    parts.push_back(fmt::format("{} ({})", pattern, count));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

/// Ranks a case lowest if it is easy to reason about: ordinary numbers, and few of them.
auto awkwardness(const AccuracyResult* result) {
  const Traits traits(result->subject);
  // Other weights saturate a deep reference, and then only some of its wrong elements show.
  const bool may_saturate = result->judgement.sampled_used &&
                            !traits.options.contains("own_values") &&
                            !traits.options.contains("unit_gain");
  return std::tuple(traits.data != "normal", may_saturate, elements_of(result->subject),
                    traits.options.size());
}

/// Strips the numbers from the message. For a crash, it also drops the kernel's own words.
std::string kind_of_failure(const Judgement& judgement) {
  const bool is_crash = judgement.verdict == Verdict::crash;
  if (!is_crash && judgement.check != Check::bounds && judgement.check != Check::inputs) return {};
  std::string kind =
      judgement.message.substr(0, judgement.message.find_first_of(is_crash ? ":\n" : "\n"));
  std::erase_if(kind, [](unsigned char c) { return std::isdigit(c) != 0; });
  return kind;
}

/// Ranks a case highest if it has a large error on ordinary numbers.
auto starkness(const AccuracyResult* result) {
  const WorstElement worst = result->judgement.worst.value_or(WorstElement());
  const double error = std::abs(std::strtod(worst.got.c_str(), nullptr) -
                                std::strtod(worst.expected.c_str(), nullptr));
  return std::pair(Traits(result->subject).data == "normal", std::isnan(error) ? 0 : error);
}

}  // namespace

bool same_kernel(const Subject& a, const Subject& b) {
  return a.backend == b.backend && a.op == b.op;
}

double elements_of(const Subject& subject) {
  return std::accumulate(subject.shape.begin(), subject.shape.end(), 1.0, std::multiplies());
}

std::vector<const AccuracyResult*> other_wrong_outputs(const AccuracyResult& example,
                                                       const std::vector<AccuracyResult>& results) {
  if (!example.judgement.worst) return {};
  std::map<std::string, Members> by_output;
  for (const AccuracyResult& result : results) {
    if (result.is_new_failure() && result.judgement.worst &&
        same_kernel(result.subject, example.subject) &&
        fail_alike(result.judgement, example.judgement)) {
      by_output[worst_output(result.judgement)].push_back(&result);
    }
  }
  by_output.erase(worst_output(example.judgement));
  Members chosen;
  for (const auto& [output, members] : by_output) {
    chosen.push_back(std::ranges::max(members, {}, starkness));
  }
  return chosen;
}

bool fail_alike(const Judgement& a, const Judgement& b) {
  return a.verdict == b.verdict && a.check == b.check;
}

bool fail_in_one_way(const Judgement& a, const Judgement& b) {
  return fail_alike(a, b) && kind_of_failure(a) == kind_of_failure(b);
}

std::string worst_output(const Judgement& judgement) {
  const std::string output = judgement.worst.value_or(WorstElement()).output;
  return output.substr(0, output.find('.'));
}

std::vector<FailureGroup> group_failures(const std::vector<AccuracyResult>& results) {
  std::vector<Members> groups;
  for (const AccuracyResult& result : results) {
    if (!result.is_new_failure()) continue;
    const auto group = std::ranges::find_if(groups, [&](const Members& members) {
      return same_kernel(members.front()->subject, result.subject) &&
             fail_alike(members.front()->judgement, result.judgement);
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(&result);
  }
  std::vector<FailureGroup> described;
  for (const Members& failed : groups) {
    Members ran;
    for (const AccuracyResult& result : results) {
      if (same_kernel(result.subject, failed.front()->subject) && has_run(result.judgement.verdict))
        ran.push_back(&result);
    }
    described.push_back({std::ssize(failed), in_common(failed, ran), commonest_patterns(failed),
                         *std::ranges::min(failed, {}, awkwardness)});
  }
  return described;
}

void regroup_failures(Results& results) {
  std::vector<FailureGroup> groups = group_failures(results.accuracy);
  for (FailureGroup& group : groups) {
    const auto is_like = [&group](const AccuracyResult& other) {
      return same_kernel(other.subject, group.example.subject) &&
             fail_alike(other.judgement, group.example.judgement);
    };
    const auto earlier = std::ranges::find_if(results.failures, is_like, &FailureGroup::example);
    // An example may have been shrunk from a failure that has since turned out to be known.
    const auto is_known = [&](const AccuracyResult& result) {
      return result.known && is_like(result);
    };
    if (earlier == results.failures.end() || std::ranges::any_of(results.accuracy, is_known))
      continue;
    group.example = earlier->example;
    group.case_file = earlier->case_file;
  }
  results.failures = std::move(groups);
}

std::vector<KernelLevel> kernel_levels(const std::vector<AccuracyResult>& results) {
  std::vector<KernelLevel> levels;
  for (const AccuracyResult& result : results) {
    const std::optional<LevelReached> reaches = result.judgement.reaches;
    const Subject& subject = result.subject;
    if (!reaches || (!has_elements(subject) && reaches == LevelReached::strict)) continue;
    const auto known = std::ranges::find_if(levels, [&](const KernelLevel& level) {
      return level.op == subject.op && level.dtype == subject.dtype &&
             level.backend == subject.backend;
    });
    if (known == levels.end()) {
      levels.push_back({subject.backend, subject.op, subject.dtype, *reaches});
    } else {
      known->reaches = std::min(known->reaches, *reaches);
    }
  }
  return levels;
}

}  // namespace kernelgate::reports
