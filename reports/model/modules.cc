#include "reports/model/modules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <sstream>

namespace kernelgate::reports {
namespace {

std::vector<std::string> parts_of(const std::string& path) {
  std::vector<std::string> parts;
  std::istringstream stream(path);
  for (std::string part; std::getline(stream, part, '.');) {
    parts.push_back(part);
  }
  return parts;
}

bool is_number(const std::string& part) {
  constexpr std::size_t kMostDigits = 9;
  return !part.empty() && part.size() <= kMostDigits &&
         part.find_first_not_of("0123456789") == std::string::npos;
}

std::string pattern_of(const std::string& path) {
  std::vector<std::string> parts = parts_of(path);
  std::ranges::replace_if(parts, is_number, "*");
  return fmt::format("{}", fmt::join(parts, "."));
}

bool holds(const ModuleKind& outer, const ModuleKind& inner) {
  return outer.subject().backend == inner.subject().backend && outer.pattern != inner.pattern &&
         (outer.pattern == kRootModule || inner.pattern.starts_with(outer.pattern + "."));
}

/// Puts it last among those inside its innermost holder.
void insert_kind(std::vector<ModuleKind>& kinds, ModuleKind kind) {
  const auto holder = std::find_if(kinds.rbegin(), kinds.rend(),
                                   [&kind](const ModuleKind& outer) { return holds(outer, kind); });
  auto place = kinds.end();
  if (holder != kinds.rend()) {
    kind.depth = holder->depth + 1;
    if (holder->pattern != kRootModule) kind.label.erase(0, holder->pattern.size() + 1);
    place = std::find_if(holder.base(), kinds.end(),
                         [&kind](const ModuleKind& later) { return later.depth < kind.depth; });
  }
  kinds.insert(place, std::move(kind));
}

}  // namespace

std::vector<ModuleKind> module_kinds(const Results& results) {
  std::vector<ModuleKind> kinds;
  for (const AccuracyResult& result : results.accuracy) {
    if (!is_of_module(result)) continue;
    const Subject& subject = result.subject;
    const std::string pattern = pattern_of(subject.module);
    const auto known = std::ranges::find_if(kinds, [&](const ModuleKind& kind) {
      return kind.pattern == pattern && kind.subject().op == subject.op &&
             kind.subject().backend == subject.backend;
    });
    if (known == kinds.end()) {
      insert_kind(kinds, {pattern, pattern, 0, {&result}});
    } else {
      known->calls.push_back(&result);
    }
  }
  return kinds;
}

std::optional<std::int64_t> layer_of(const std::string& path) {
  const std::vector<std::string> parts = parts_of(path);
  const auto number = std::ranges::find_if(parts, is_number);
  return number == parts.end() ? std::nullopt : std::optional(std::stoll(*number));
}

std::vector<std::string_view> modules_where(const Results& results,
                                            bool (*test)(const AccuracyResult&)) {
  std::vector<std::string_view> paths;
  for (const AccuracyResult& result : results.accuracy) {
    const std::string_view path = result.subject.module;
    if (is_of_module(result) && test(result) && std::ranges::count(paths, path) == 0)
      paths.push_back(path);
  }
  return paths;
}

std::string first_few(const std::vector<std::string_view>& names) {
  constexpr std::size_t kMostNamed = 4;
  if (names.size() <= kMostNamed) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(std::span(names).first(kMostNamed - 1), ", "),
                     names.size() - kMostNamed + 1);
}

}  // namespace kernelgate::reports
