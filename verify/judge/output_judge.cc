#include "verify/judge/output_judge.h"

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "reference/graph/region.h"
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

}  // namespace

OutputJudge::OutputJudge(std::string label, std::string_view argument, Tensor tensor, Level level,
                         bool is_from_graph, SignedErrorSum* signed_error)
    : label_(std::move(label)),
      argument_(argument),
      tensor_(std::move(tensor)),
      limits_({tensor_.dtype(), level}, {tensor_.dtype(), level}),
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
  if (derived_) derived_->add(expected, rule == Rule::within_limit ? deviation.error : 0, limit);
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
  Misses& misses = advisory ? advisory_ : failing_;
  ++misses.count;
  misses.pattern.add(tensor_, index, expected.value);
  const auto used = static_cast<double>(deviation.error / deviation.limit);
  if (!advisory && std::isfinite(deviation.error)) {
    ++wrong_.finite;
    wrong_.limit_used = std::max(wrong_.limit_used, used);
  }
  if (used > misses.limit_used || (used == misses.limit_used && index < misses.index)) {
    misses.index = index;
    misses.expected = expected.value;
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
  judgement.worst = {
      label_,
      reference::Region::spanning(tensor_.shape().extents(), misses.index, misses.index).first,
      spelled(reference::read(tensor_, misses.index), tensor_.dtype()),
      spelled(misses.expected, tensor_.dtype()),
      misses.ulps,
      misses.limit_used,
      misses.pattern.describe(tensor_.shape())};
}

void OutputJudge::discount_if_vacuous(reports::Judgement& judgement) const {
  if (!derived_ || !derived_->is_vacuous() || is_failure(judgement.verdict)) return;
  judgement.vacuous_outputs.push_back(label_);
  if (judgement.verdict != Verdict::pass) return;
  judgement.skip(Verdict::unsupported,
                 "the limit of " + label_ + " exceeds most of its values, or they are not finite");
}

void OutputJudge::conclude(reports::Judgement& judgement) const {
  if (seen_ != tensor_.elements()) {
    throw std::logic_error(fmt::format("the reference gave {} of the {} elements of {}", seen_,
                                       tensor_.elements(), label_));
  }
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
