#include "verify/judge/derived_checks.h"

#include <fmt/format.h>

namespace kernelgate::verify {

void DerivedChecks::conclude(const std::string& label, reports::Judgement& judgement) const {
  // A sound kernel's root mean square is under half the limit, and so many hold it there.
  constexpr std::int64_t kFewestSums = 16;
  if (elements_ > 0 && !has_nonzero_) judgement.zero_outputs.push_back(label);
  if (judgement.verdict == reports::Verdict::fail) return;
  if (sums_ >= kFewestSums && squares_ > static_cast<double>(sums_)) {
    judgement.verdict = reports::Verdict::fail;
    judgement.check = reports::Check::rms_error;
    judgement.limit_used = std::sqrt(squares_ / static_cast<double>(sums_));
    // These would be of advisory elements.
    judgement.wrong_elements = 0;
    judgement.worst.reset();
    judgement.message = fmt::format(
        "the root mean square error of {} is {:.2f} times what the roundings of its sums explain",
        label, judgement.limit_used);
  }
}

}  // namespace kernelgate::verify
