#pragma once

#include <string>
#include <tuple>

#include "reference/numbers/elements.h"
#include "reports/model/results.h"
#include "verify/judge/derived_checks.h"
#include "verify/judge/limit.h"
#include "verify/judge/miss_pattern.h"

namespace kernelgate::verify {

/// The sums of some elements' signed errors, in ULPs.
struct SignedErrorSum {
  std::int64_t count = 0;
  double outward = 0;
  double upward = 0;
};

/// Holds one output tensor to its limit, an element at a time.
class OutputJudge {
 public:
  /// `label` names the tensor, as in `ys.2`. Unless `signed_error` is null, it gets the errors of
  /// the elements whose terms do not cancel much.
  OutputJudge(std::string label, std::string_view argument, Tensor tensor, Level level,
              bool is_from_graph, SignedErrorSum* signed_error);
  OutputJudge(const OutputJudge&) = delete;
  OutputJudge& operator=(const OutputJudge&) = delete;

  template <class Number>
  void add(std::int64_t index, const Expectation<Number>& expected);
  void drawn_with_chance(double chance);

  /// Adds the findings to a case's judgement. Throws std::logic_error unless every element was
  /// seen.
  void conclude(reports::Judgement& judgement) const;
  /// Once every output has concluded, takes back a pass that this one's limit makes meaningless.
  void discount_if_vacuous(reports::Judgement& judgement) const;

 private:
  struct Misses {
    std::int64_t count = 0;
    std::int64_t index = 0;
    Extended expected = 0;
    double limit_used = 0;
    double ulps = 0;
    MissPattern pattern;
  };
  void weigh(Extended got, Extended expected, Extended magnitude);
  void record(const Misses& misses, reports::Verdict verdict, reports::Judgement& judgement) const;

  std::string label_;
  std::string_view argument_;
  Tensor tensor_;
  reference::ElementReader elements_{tensor_};
  std::tuple<Limit<double>, Limit<Extended>> limits_;
  SignedErrorSum* signed_error_;
  std::int64_t seen_ = 0;
  double limit_used_ = 0;
  double margin_used_ = 0;
  double max_ulp_ = 0;
  double k_needed_ = 0;
  Misses failing_;
  Misses advisory_;
  reports::WrongElements wrong_;
  std::optional<DerivedChecks> derived_;
  bool is_drawn_ = false;
  std::string bad_draw_;
};

}  // namespace kernelgate::verify
