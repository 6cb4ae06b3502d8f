// Within one call a sound kernel can lean one way, because every element shares a rounded factor.
// Over calls with other data and other factors that averages out, and truncation does not.
#include <fmt/format.h>

#include <utility>

#include "text/hash.h"
#include "verify/model/definition.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {
namespace {

constexpr int kCalls = 96;
/// Truncation leans by half an ULP. Fast reciprocal roots, which are sound, lean by a little.
constexpr double kLeastUlps = 1.0 / 3;
/// For independent terms that are symmetric about 0, |Σb| / √Σb² passes t with a chance under
/// 2·exp(−t²/2), whatever their sizes. That is 1.3e-9 here.
constexpr double kLeastScore = 6.5;

/// The mean errors of one output's calls.
class MeanErrors {
 public:
  void add(double mean) {
    ++calls_;
    sum_ += mean;
    squares_ += mean * mean;
  }
  double ulps() const { return sum_ / calls_; }
  bool is_bias() const {
    return std::abs(ulps()) >= kLeastUlps && std::abs(sum_) > kLeastScore * std::sqrt(squares_);
  }

 private:
  int calls_ = 0;
  double sum_ = 0;
  double squares_ = 0;
};

/// The case with other data, and each of its operator's factors from a half to all of its value.
/// Its rows are up to 31 longer, because 1/N is a rounded factor too.
CaseInputs varied(Case description, std::uint64_t seed) {
  std::vector extents(description.shape.extents().begin(), description.shape.extents().end());
  if (!extents.empty())
    extents.back() += static_cast<std::int64_t>(stable_hash("width", seed) >> 59);
  const Shape usual =
      std::exchange(description.shape, description.op->dimensions->nearest(Shape(extents)));
  // A saved definition may have no graph for that width.
  if (cost_of(description).operations == 0) description.shape = usual;
  CaseInputs inputs = make_case_inputs(description, seed);
  vary_factors(inputs, seed);
  return inputs;
}

/// For an operator that is traced for each case, since other integers would need another trace:
/// the same inputs, with each of the data a little smaller.
CaseInputs rescaled(CaseInputs inputs, std::uint64_t seed) {
  for (const Argument& input : inputs.op->signature->inputs) {
    const bool is_bounded = input.range && !inputs.op->signature->is_drawn;
    if (input.is_plain || is_bounded || !inputs.tensors.contains(input.name)) continue;
    Tensor& tensor = inputs.tensors.at(input.name).front();
    const double share = 0.5 + static_cast<double>(stable_hash(input.name, seed) >> 40) * 0x1p-25;
    if (is_float(tensor.dtype())) tensor = scaled(tensor, share);
  }
  inputs.check_inputs();
  return inputs;
}

void test_for_bias(const Case& description, std::uint64_t seed, MultiCallRun& calls) {
  std::map<std::string, std::pair<MeanErrors, MeanErrors>> tendencies;
  for (int call = 1; call <= kCalls; ++call) {
    const std::string step = fmt::format("in call {}", call);
    const std::uint64_t key = stable_hash(step, seed);
    const auto result = calls.call(is_traced_per_case(*description.op)
                                       ? rescaled(make_case_inputs(description, seed), key)
                                       : varied(description, key),
                                   step);
    if (!result) return;
    for (const auto& [output, signed_error] : result->signed_errors) {
      if (signed_error.count == 0) continue;
      tendencies[output].first.add(signed_error.outward / static_cast<double>(signed_error.count));
      tendencies[output].second.add(signed_error.upward / static_cast<double>(signed_error.count));
    }
  }
  for (const auto& [output, pair] : tendencies) {
    const auto& [outward, upward] = pair;
    if (!outward.is_bias() && !upward.is_bias()) continue;
    const double ulps = outward.is_bias() ? outward.ulps() : upward.ulps();
    const char* way = outward.is_bias() ? (ulps < 0 ? "towards zero" : "away from zero")
                                        : (ulps < 0 ? "low" : "high");
    calls.fail(reports::Check::rounding_bias,
               fmt::format("{} is biased {} by {:.2f} ULP over {} calls: it is not rounded to "
                           "nearest",
                           output, way, std::abs(ulps), kCalls));
  }
}

}  // namespace

const MultiCallTest& rounding_bias_test() {
  // Short rows keep the errors of sums below that of the last rounding.
  static const MultiCallTest test{"rounding_bias", {7, 41}, test_for_bias, kCalls};
  return test;
}

}  // namespace kernelgate::verify
