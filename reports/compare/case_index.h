#pragma once

#include "reports/model/results.h"

namespace kernelgate::reports {

/// Results by case. Merged results can have one case several times, from several runs.
class CaseIndex {
 public:
  explicit CaseIndex(const Results& results) {
    for (const AccuracyResult& result : results.accuracy) {
      entries_[key_of(result)].push_back(&result);
    }
  }

  /// Those of the same case, backend and level whose judgement passes `test`.
  template <class Test>
  std::vector<const AccuracyResult*> like(const AccuracyResult& result, const Test& test) const {
    const auto found = entries_.find(key_of(result));
    if (found == entries_.end()) return {};
    std::vector<const AccuracyResult*> chosen = found->second;
    std::erase_if(chosen, [&](const AccuracyResult* entry) { return !test(entry->judgement); });
    return chosen;
  }

  bool has(const AccuracyResult& result) const { return entries_.contains(key_of(result)); }

 private:
  using Key = std::array<std::string_view, 4>;
  static Key key_of(const AccuracyResult& result) {
    return {result.subject.id, result.subject.backend, result.level, result.subject.definition};
  }
  std::map<Key, std::vector<const AccuracyResult*>> entries_;
};

inline bool passes(const Judgement& judgement) {
  return judgement.verdict == Verdict::pass;
}

inline bool fails(const Judgement& judgement) {
  return is_failure(judgement.verdict);
}

inline bool ran(const Judgement& judgement) {
  return has_run(judgement.verdict);
}

}  // namespace kernelgate::reports
