#include "reports/model/sensitivity.h"

#include <algorithm>
#include <ranges>

namespace kernelgate::reports {

std::optional<double> sensitivity_of(const Judgement& judgement) {
  if (judgement.sensitivity.empty() || !judgement.vacuous_outputs.empty()) return std::nullopt;
  return std::ranges::max(std::views::values(judgement.sensitivity));
}

std::vector<KernelSensitivity> kernel_sensitivities(const std::vector<AccuracyResult>& results) {
  struct Seen {
    bool has_failed = false;
    /// By output: whether the best case is no evidence, and its figure.
    std::map<std::string, std::pair<bool, double>> best;
  };
  std::map<std::array<std::string_view, 3>, Seen> kernels;
  for (const auto& [subject, level, judgement, replay, known] : results) {
    // One module's figure says nothing of another of its class.
    const std::string_view kernel = subject.module.empty() ? subject.op : subject.id;
    Seen& seen = kernels[{subject.backend, kernel, subject.dtype}];
    seen.has_failed = seen.has_failed || is_failure(judgement.verdict);
    for (const auto& [output, error] : judgement.sensitivity) {
      const std::pair rank(!subject.is_evidence, error);
      auto& best = seen.best.try_emplace(output, rank).first->second;
      best = std::min(best, rank);
    }
  }
  std::vector<KernelSensitivity> all;
  for (const auto& [key, seen] : kernels) {
    if (seen.has_failed || seen.best.empty()) continue;
    const auto& [output, rank] = *std::ranges::max_element(
        seen.best, {}, [](const auto& entry) { return entry.second.second; });
    all.push_back(
        {std::string(key[0]), std::string(key[1]), std::string(key[2]), output, rank.second});
  }
  return all;
}

}  // namespace kernelgate::reports
