#include "verify/judge/output_judge.h"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "reference/graph/region.h"
#include "reference/rules/bounded.h"
#include "verify/judge/chance.h"

namespace kernelgate::verify {
namespace {

using reports::Verdict;

/// With enough digits to tell any two values of the type apart.
std::string spelled(Extended value, DType dtype) {
  if (std::isnan(value)) return "nan";
  if (!is_float(dtype)) return std::to_string(static_cast<std::int64_t>(value));
  return fmt::format("{:.{}g}", value, dtype == DType::f64 ? 18 : 10);
}

/// largest = max(largest, part / whole), dividing only when it changes.
template <class Number>
void raise(double& largest, Number part, Number whole) {
  if (part > largest * whole) largest = static_cast<double>(part / whole);
}

/// To two significant digits.
double rounded_up(double share) {
  const double scale = std::pow(10, 1 - std::floor(std::log10(share)));
  return std::ceil(share * scale) / scale;
}

}  // namespace

OutputJudge::OutputJudge(std::string label, std::string_view argument, Tensor tensor, Level level,
                         DType storage, bool is_from_graph, SignedErrorSum* signed_error)
    : label_(std::move(label)),
      argument_(argument),
      tensor_(std::move(tensor)),
      limits_({tensor_.dtype(), level}, {tensor_.dtype(), level}),
      storage_(storage),
      // In a wider type, a graph does not tell the last rounding's error from the arithmetic's.
      signed_error_(is_from_graph && size_of(tensor_.dtype()) != 2 ? nullptr : signed_error) {
  if (is_from_graph) derived_.emplace();
}

template <class Number>
void OutputJudge::add(std::int64_t index, const Expectation<Number>& expected) {
  ++seen_;
  if (index >= tensor_.elements()) return;
  const auto& limit = std::get<Limit<Number>>(limits_);
  const auto got = elements_.at<Number>(index);
  const Rule rule = limit.at_level(expected).rule;
  // A graph's exact elements count too, or those beside a step would stand for them all.
  if (signed_error_ != nullptr && (rule == Rule::within_limit || (derived_ && rule == Rule::exact)))
    weigh(got, expected.value, expected.magnitude);
  const auto deviation = limit.measure(got, expected);
  const bool is_told =
      expected.deviations != nullptr && takes_samples_ && add_sampled(index, got, expected);
  if (rule == Rule::unknown && expected.deviations == nullptr && std::isfinite(expected.value))
    ++unjudged_;
  if (derived_)
    derived_->add(expected, rule == Rule::within_limit ? deviation.error : 0, limit, is_told);
  if ((rule == Rule::within_limit || rule == Rule::exact) && !expected.convention) {
    const Number size = std::abs(expected.value);
    if (deviation.limit + deviation.error < sensitivity_ * size)
      sensitivity_ = std::min(sensitivity_, limit.sensitivity(expected.value, deviation));
  }
  if (deviation.error == 0) return;
  const bool advisory = limit.only_advises(got, expected);
  if (!advisory) {
    raise(limit_used_, deviation.error, deviation.limit);
    raise(max_ulp_, deviation.error, deviation.ulp);
    if (const Number beyond = deviation.error - deviation.rounding; beyond > 0) {
      raise(margin_used_, beyond, deviation.limit - deviation.rounding);
      if (expected.per_k > 0 && deviation.limit > 0) raise(k_needed_, beyond, expected.per_k);
    }
  }
  if (deviation.passes()) return;
  add_miss(advisory ? advisory_ : failing_, index, expected.value, deviation);
  if (!advisory && std::isfinite(deviation.error)) {
    ++wrong_.finite;
    wrong_.limit_used =
        std::max(wrong_.limit_used, static_cast<double>(deviation.error / deviation.limit));
  }
}

void OutputJudge::flag_remarkable(const reference::ExpectedBlock& block,
                                  std::int64_t* flags) const {
  const bool is_rounded = is_float(tensor_.dtype()) && size_of(tensor_.dtype()) > 1;
  if (!is_rounded || signed_error_ != nullptr || block.first + block.count > tensor_.elements()) {
    std::fill_n(flags, block.count, 1);
    return;
  }
  std::array<double, reference::ExpectedBlock::kMostElements> elements;
  elements_.read(block.first, 1, std::span(elements).first(block.count));
  const bool is_strict = std::get<Limit<double>>(limits_).level() == Level::strict;
  reference::for_each_lane(
      block.count,
      [block, flags, got = elements.data(), at_level = is_strict ? block.strict : block.standard,
       format = reference::format_of<double>(tensor_.dtype()),
       most_used = std::min(limit_used_, 1.0), most_margin = margin_used_, most_ulps = max_ulp_,
       sensitivity = sensitivity_](std::int64_t at) {
        const double value = block.standard[at].value;
        const double size = std::abs(value);
        const double allowed = at_level[at].error();
        const double rounding = format.spacing(size + allowed) / 2;
        const double limit = allowed + rounding;
        const double error = std::abs(got[at] - value);
        flags[at] |= 1 ^ reference::flag(at_level[at].is_ordinary(), allowed > 0, allowed < size,
                                         block.typical[at].error() >= block.standard[at].error(),
                                         error <= most_used * limit,
                                         error <= most_ulps * format.spacing(size),
                                         error - rounding <= most_margin * (limit - rounding),
                                         limit + error >= sensitivity * size);
      });
}

void OutputJudge::add_unremarkable(std::int64_t count) {
  seen_ += count;
  if (derived_) derived_->add_telling(count);
}

void OutputJudge::expect_only(const reference::Region& region) {
  exact_regions_.push_back({region.first, region.extents});
}

template <class Number>
bool OutputJudge::add_sampled(std::int64_t index, Number got, const Expectation<Number>& expected) {
  if (!std::isfinite(expected.value) || (expected.may_spread && !std::isfinite(got))) return false;
  if (!sampled_) sampled_.emplace(TensorType{tensor_.dtype(), tensor_.shape()}, storage_);
  const auto value = static_cast<double>(expected.value);
  const double rounding = std::get<Limit<double>>(limits_).last_rounding(value, 0);
  const double usual =
      sampled_->add(index, static_cast<double>(got), value, rounding, *expected.deviations);
  if (!std::isfinite(usual)) {
    if (expected.standard.rule != Rule::within_limit || expected.standard.error >= std::abs(value))
      ++unjudged_;
    return false;
  }
  const Deviation<Number> deviation{.error = std::isfinite(got)
                                                 ? std::abs(got - expected.value)
                                                 : std::numeric_limits<Number>::infinity(),
                                    .limit = usual * sampled_->element_limit(),
                                    .ulp = rounding > 0 ? 2 * rounding : 1};
  raise(sampled_used_, deviation.error, deviation.limit);
  raise(max_ulp_, deviation.error, deviation.ulp);
  if (!deviation.passes()) add_miss(past_sampled_, index, expected.value, deviation);
  return 2 * usual < std::abs(value);
}

template <class Number>
void OutputJudge::add_miss(Misses& misses, std::int64_t index, Number expected,
                           const Deviation<Number>& deviation) const {
  ++misses.count;
  misses.pattern.add(tensor_, index, expected);
  const auto used = static_cast<double>(deviation.error / deviation.limit);
  if (used > misses.limit_used || (used == misses.limit_used && index < misses.index)) {
    misses.index = index;
    misses.expected = expected;
    misses.limit_used = used;
    misses.ulps = static_cast<double>(deviation.error / deviation.ulp);
  }
}

template void OutputJudge::add(std::int64_t, const Expectation<double>&);
template void OutputJudge::add(std::int64_t, const Expectation<Extended>&);

void OutputJudge::weigh(Extended got, Extended expected, Extended magnitude) {
  // Larger errors than these come from the arithmetic, and would drown that of the last rounding.
  constexpr Extended kMostCancellation = 8;
  constexpr double kMostUlps = 2;
  if (!std::isfinite(got - expected) || !(magnitude < kMostCancellation * std::abs(expected))) {
    return;
  }
  const Extended ulps = (got - expected) / reference::format_of(tensor_.dtype()).spacing(expected);
  const double error = std::clamp(static_cast<double>(ulps), -kMostUlps, kMostUlps);
  ++signed_error_->count;
  signed_error_->upward += error;
  signed_error_->outward += expected > 0 ? error : -error;
}

void OutputJudge::drawn_with_chance(double chance) {
  is_drawn_ = true;
  if (tensor_.elements() == 0) return;
  const auto count = static_cast<double>(tensor_.elements());
  double ones = 0;
  for (std::int64_t index = 0; index < tensor_.elements(); ++index) {
    ones += reference::read<double>(tensor_, index) == 1 ? 1 : 0;
  }
  if (fits_chance(ones / count, count, chance)) return;
  bad_draw_ = fmt::format("{} has {:.0f} ones in {:.0f} elements, too far from the expected {:.1f}",
                          label_, ones, count, count * chance);
}

void OutputJudge::record(const Misses& misses, Verdict verdict,
                         reports::Judgement& judgement) const {
  if (misses.count == 0) return;
  if (judgement.verdict == Verdict::fail && verdict == Verdict::advisory) return;
  if (judgement.check == reports::Check::rms_error) {
    // A wrong element says more.
    judgement.check = reports::Check::values;
    judgement.message.clear();
  }
  if (judgement.verdict != verdict) {
    judgement.verdict = verdict;
    judgement.wrong_elements = 0;
    judgement.worst.reset();
  }
  judgement.wrong_elements += misses.count;
  if (judgement.worst && judgement.worst->limit_used >= misses.limit_used) return;
  judgement.worst = worst_of(misses);
}

reports::WorstElement OutputJudge::worst_of(const Misses& misses) const {
  return {label_,
          reference::Region::spanning(tensor_.shape().extents(), misses.index, misses.index).first,
          spelled(reference::read(tensor_, misses.index), tensor_.dtype()),
          spelled(misses.expected, tensor_.dtype()),
          misses.ulps,
          misses.limit_used,
          misses.pattern.describe(tensor_.shape(), seen_)};
}

void OutputJudge::conclude_sampled(reports::Judgement& judgement) {
  judgement.unjudged_elements += unjudged_;
  if (!sampled_) return;
  const SampledLimit::Findings findings = sampled_->conclude();
  const double used = std::max(findings.used, sampled_used_);
  judgement.sampled_used = std::max(judgement.sampled_used.value_or(0), used);
  sensitivity_ = std::min(sensitivity_, findings.sensitivity);
  if (!(used > 1)) return;
  // The first output that fails is the one to describe, since gradients follow from it.
  const bool is_first = !judgement.error_map;
  if (is_first) {
    judgement.error_map = {label_, sampled_->map()};
    if (findings.used > 1) {
      judgement.message = fmt::format("the errors of {} are {:.2f} times their sampled limit\n{}",
                                      label_, findings.used, findings.description);
    }
  }
  if (judgement.verdict == Verdict::fail && judgement.check != reports::Check::rms_error) return;
  judgement.verdict = Verdict::fail;
  judgement.check = reports::Check::rms_error;
  judgement.limit_used = std::max(judgement.limit_used, used);
  judgement.wrong_outputs[std::string(argument_)].limit_used = used;
  if (!is_first) return;
  judgement.wrong_elements = past_sampled_.count;
  judgement.worst.reset();
  if (past_sampled_.count > 0) judgement.worst = worst_of(past_sampled_);
}

void OutputJudge::conclude_pass(reports::Judgement& judgement) const {
  if (is_failure(judgement.verdict)) return;
  // Twice as large an error must still leave a value's sign.
  const bool is_sensitive = sensitivity_ < 0.5;
  if (!derived_ || !derived_->is_vacuous(is_sensitive)) {
    if (!is_sensitive || !is_float(tensor_.dtype())) return;
    double& sensitivity = judgement.sensitivity[std::string(argument_)];
    sensitivity = std::max(sensitivity, rounded_up(sensitivity_));
    return;
  }
  judgement.vacuous_outputs.push_back(label_);
  if (judgement.verdict != Verdict::pass) return;
  judgement.skip(Verdict::unsupported,
                 "the limit of " + label_ + " exceeds most of its values, or they are not finite");
}

void OutputJudge::conclude(reports::Judgement& judgement) const {
  std::int64_t due = exact_regions_.empty() ? tensor_.elements() : 0;
  for (const reports::ExactRegion& region : exact_regions_) {
    due += reference::elements_in(region.extents);
  }
  if (seen_ != due) {
    throw std::logic_error(
        fmt::format("the reference gave {} of the {} elements of {}", seen_, due, label_));
  }
  if (seen_ < tensor_.elements())
    judgement.screened[label_] = {tensor_.elements(), seen_, exact_regions_};
  judgement.limit_used = std::max(judgement.limit_used, limit_used_);
  judgement.max_ulp = std::max(judgement.max_ulp, max_ulp_);
  judgement.margin_used = std::max(judgement.margin_used.value_or(0), margin_used_);
  if (failing_.count > 0) {
    reports::WrongElements& wrong = judgement.wrong_outputs[std::string(argument_)];
    wrong.not_finite += failing_.count - wrong_.finite;
    wrong.finite += wrong_.finite;
    wrong.limit_used = std::max(wrong.limit_used, wrong_.limit_used);
  }
  if (k_needed_ > 0) {
    double& k = judgement.k_needed[std::string(argument_)];
    k = std::max(k, k_needed_);
  }
  record(failing_, Verdict::fail, judgement);
  record(advisory_, Verdict::advisory, judgement);
  if (derived_) derived_->conclude(label_, judgement);
  if (is_drawn_ && failing_.count > 0) {
    judgement.message = label_ +
                        " holds 0 and 1: at strict those of the documented Philox stream, and at "
                        "standard any sound generator's";
  }
  if (!bad_draw_.empty()) {
    if (judgement.verdict != Verdict::fail) judgement.check = reports::Check::mask_statistics;
    judgement.verdict = Verdict::fail;
    judgement.message = bad_draw_;
  }
}

}  // namespace kernelgate::verify
