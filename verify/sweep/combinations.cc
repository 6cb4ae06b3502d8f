#include "verify/sweep/combinations.h"

#include <algorithm>
#include <set>

namespace kernelgate::verify {
namespace {

/// An axis, and one of its alternatives.
using Choice = std::pair<std::size_t, std::size_t>;
/// Each has the earlier axis first.
using ChoicePairs = std::set<std::pair<Choice, Choice>>;

ChoicePairs pairs_within(const std::vector<Choice>& choices) {
  ChoicePairs pairs;
  for (const Choice& first : choices) {
    for (const Choice& second : choices) {
      if (first.first < second.first) pairs.emplace(first, second);
    }
  }
  return pairs;
}

/// Starts from a pair that is missing. Each other axis then takes the alternative that makes the
/// most missing pairs with those that are chosen.
std::vector<Choice> next_variant(const std::vector<OptionChoices>& axes,
                                 const ChoicePairs& missing) {
  const auto [first, second] = *missing.begin();
  std::vector<Choice> chosen{first, second};
  const auto gain = [&](const Choice& choice) {
    return std::ranges::count_if(
        chosen, [&](const Choice& other) { return missing.contains(std::minmax(choice, other)); });
  };
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axis == first.first || axis == second.first) continue;
    Choice best{axis, 0};
    for (Choice choice{axis, 1}; choice.second < axes[axis].size(); ++choice.second) {
      if (gain(choice) > gain(best)) best = choice;
    }
    chosen.push_back(best);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace

OptionChoices alternatives_in(const std::vector<OptionChoices>& axes) {
  OptionChoices all;
  for (const OptionChoices& axis : axes) {
    all.insert(all.end(), axis.begin() + 1, axis.end());
  }
  return all;
}

std::vector<std::string> every_combination(const std::vector<OptionChoices>& axes) {
  std::vector<std::string> variants(1);
  for (const OptionChoices& axis : axes) {
    std::vector<std::string> crossed;
    for (const std::string& variant : variants) {
      for (const std::string& alternative : axis) {
        crossed.emplace_back(variant).append("/").append(alternative);
      }
    }
    variants = std::move(crossed);
  }
  return variants;
}

std::vector<std::string> every_pair(const std::vector<OptionChoices>& axes) {
  if (axes.size() <= 2) return every_combination(axes);
  std::vector<Choice> all;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    for (std::size_t alternative = 0; alternative < axes[axis].size(); ++alternative) {
      all.emplace_back(axis, alternative);
    }
  }
  std::vector<std::string> variants;
  for (ChoicePairs missing = pairs_within(all); !missing.empty();) {
    const std::vector<Choice> chosen = next_variant(axes, missing);
    for (const auto& pair : pairs_within(chosen)) {
      missing.erase(pair);
    }
    std::string& variant = variants.emplace_back();
    for (const auto& [axis, alternative] : chosen) {
      variant.append("/").append(axes[axis][alternative]);
    }
  }
  return variants;
}

}  // namespace kernelgate::verify
