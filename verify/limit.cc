#include "verify/limit.h"

namespace kernelgate::verify {
namespace {

using reference::Allowance;
using reference::format_of;
using reference::Rule;

constexpr Deviation kRight{};
constexpr Deviation kWrong{.error = std::numeric_limits<Extended>::infinity()};

bool same(Extended a, Extended b) {
  return a == b || (std::isnan(a) && std::isnan(b));
}

}  // namespace

Limit::Limit(const reference::OutputLimit& limit, DType output, DType storage, Level level)
    : format_(is_float(output) ? &format_of(output) : nullptr),
      level_(level),
      k_(limit.k),
      roundoff_(format_of(compute_type(storage)).unit_roundoff),
      smallest_(format_of(compute_type(storage)).smallest_subnormal()) {
  if (level == Level::standard && format_ != nullptr && output != compute_type(output)) {
    storage_roundoff_ = limit.storage_roundings * format_->unit_roundoff;
    storage_smallest_ = limit.storage_roundings * format_->smallest_subnormal() / 2;
  }
}

Deviation Limit::measure(Extended got, Extended expected, const Allowance& allowance) const {
  if (level_ == Level::standard && allowance.convention && same(got, *allowance.convention)) {
    return kRight;
  }
  switch (rule(allowance)) {
    case Rule::unspecified:
      return kRight;
    case Rule::not_finite:
      return std::isfinite(got) ? kWrong : kRight;
    case Rule::exact:
      return exactly(got, expected);
    default:
      return within_limit(got, expected, allowance);
  }
}

Deviation Limit::exactly(Extended got, Extended expected) const {
  if (same(got, expected) || (format_ != nullptr && got == format_->round(expected))) return kRight;
  if (!std::isfinite(got) || !std::isfinite(expected)) return kWrong;
  return {.error = std::abs(got - expected),
          .ulp = format_ != nullptr ? format_->spacing(expected) : 1};
}

Deviation Limit::within_limit(Extended got, Extended expected, const Allowance& allowance) const {
  if (!std::isfinite(expected) || std::isnan(got)) return same(got, expected) ? kRight : kWrong;
  // Infinite inputs can leave a finite result with no finite m. It must not mean "no limit".
  const Extended magnitude =
      std::isfinite(allowance.magnitude) ? allowance.magnitude : std::abs(expected);
  const Extended per_k = roundoff_ * magnitude + smallest_;
  Extended margin = k_ * per_k;
  if (level_ == Level::standard) {
    margin += storage_roundoff_ * magnitude + storage_smallest_;
    if (std::isfinite(allowance.slack)) margin += roundoff_ * allowance.slack;
  }
  if (std::isinf(got)) {
    return format_->round(got > 0 ? expected + margin : expected - margin) == got ? kRight : kWrong;
  }
  const Extended ulp = format_->spacing(expected);
  return {std::abs(got - expected), ulp / 2 + margin, ulp, per_k};
}

}  // namespace kernelgate::verify
