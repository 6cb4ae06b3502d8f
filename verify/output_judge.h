#pragma once

#include <string>
#include <tuple>

#include "reports/results.h"
#include "verify/limit.h"

namespace kernelgate::verify {

/// Holds one output tensor to its limit, an element at a time.
class OutputJudge {
 public:
  /// `label` names the tensor, as in `ys.2`, and `limit` its argument.
  OutputJudge(std::string label, Tensor tensor, const reference::OutputLimit& limit, DType storage,
              Level level);

  template <class Number>
  void add(Number expected, const Allowance<Number>& allowance);
  void drawn_with_chance(double chance);

  /// Adds the findings to a case's judgement. Throws std::logic_error unless every element was
  /// seen.
  void conclude(reports::Judgement& judgement) const;

 private:
  struct Misses {
    std::int64_t count = 0;
    std::int64_t index = 0;
    Extended expected = 0;
    double limit_used = 0;
    double ulps = 0;
  };
  void record(const Misses& misses, reports::Verdict verdict, reports::Judgement& judgement) const;

  std::string label_;
  std::string_view argument_;
  Tensor tensor_;
  std::tuple<Limit<double>, Limit<Extended>> limits_;
  std::int64_t next_ = 0;
  double limit_used_ = 0;
  double max_ulp_ = 0;
  double k_needed_ = 0;
  Misses failing_;
  Misses advisory_;
  std::string bad_draw_;
};

}  // namespace kernelgate::verify
