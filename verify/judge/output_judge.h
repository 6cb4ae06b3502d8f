#pragma once

#include <string>
#include <tuple>

#include "reference/numbers/elements.h"
#include "reports/model/results.h"
#include "verify/judge/derived_checks.h"
#include "verify/judge/limit.h"
#include "verify/judge/miss_pattern.h"
#include "verify/judge/sampled_limit.h"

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
              DType storage, bool is_from_graph, SignedErrorSum* signed_error);
  OutputJudge(const OutputJudge&) = delete;
  OutputJudge& operator=(const OutputJudge&) = delete;

  template <class Number>
  void add(std::int64_t index, const Expectation<Number>& expected);
  /// Sets the flag of each element for which add() would do more than add_unremarkable() does.
  void flag_remarkable(const reference::ExpectedBlock& block, std::int64_t* flags) const;
  /// Counts elements that pass, set no record, and are larger than their limits.
  void add_unremarkable(std::int64_t count);
  /// Says that the output is screened, and that this is one of the regions that will be added.
  void expect_only(const reference::Region& region);
  void drawn_with_chance(double chance);
  const Tensor& tensor() const { return tensor_; }
  bool has_failed() const { return failing_.count > 0 || past_sampled_.count > 0; }
  std::string_view argument() const { return argument_; }
  void leave_out_sampled_limit() { takes_samples_ = false; }

  /// Adds the findings to a case's judgement. Throws std::logic_error unless every element was
  /// seen.
  void conclude(reports::Judgement& judgement) const;
  /// Once every output has concluded, adds what the sampled limit finds, if there is one.
  void conclude_sampled(reports::Judgement& judgement);
  /// After that, says what a pass is worth for this output, or takes it back if it is meaningless.
  void conclude_pass(reports::Judgement& judgement) const;

 private:
  struct Misses {
    std::int64_t count = 0;
    std::int64_t index = 0;
    Extended expected = 0;
    double limit_used = 0;
    double ulps = 0;
    MissPattern pattern;
  };
  template <class Number>
  void add_miss(Misses& misses, std::int64_t index, Number expected,
                const Deviation<Number>& deviation) const;
  /// Returns whether the element's expected error is well below its value.
  template <class Number>
  bool add_sampled(std::int64_t index, Number got, const Expectation<Number>& expected);
  reports::WorstElement worst_of(const Misses& misses) const;
  void weigh(Extended got, Extended expected, Extended magnitude);
  void record(const Misses& misses, reports::Verdict verdict, reports::Judgement& judgement) const;

  std::string label_;
  std::string_view argument_;
  Tensor tensor_;
  reference::ElementReader elements_{tensor_};
  std::tuple<Limit<double>, Limit<Extended>> limits_;
  DType storage_;
  SignedErrorSum* signed_error_;
  std::int64_t seen_ = 0;
  /// If it is screened.
  std::vector<reports::ExactRegion> exact_regions_;
  double limit_used_ = 0;
  double margin_used_ = 0;
  double max_ulp_ = 0;
  double k_needed_ = 0;
  /// The smallest relative error, common to all elements, that is sure to fail.
  double sensitivity_ = std::numeric_limits<double>::infinity();
  Misses failing_;
  Misses advisory_;
  reports::WrongElements wrong_;
  std::optional<DerivedChecks> derived_;
  bool takes_samples_ = true;
  std::optional<SampledLimit> sampled_;
  Misses past_sampled_;
  double sampled_used_ = 0;
  std::int64_t unjudged_ = 0;
  bool is_drawn_ = false;
  std::string bad_draw_;
};

}  // namespace kernelgate::verify
