// Measures the functions of kernels/math against the C library's doubles, on every f32 or on every
// STRIDE-th, and fails if one is over the limit that `strict` gives it.
//
// Usage: kernelgate_every_float STRIDE [SIMD_TARGET]
#include <cstdio>
#include <numbers>
#include <string>

#include "kernelgate/backend.h"
#include "kernels/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/every_float.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/exponentials-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

struct Worst {
  double share = 0;
  float input = 0;
};

/// The error over its limit, which is so many roundings and four subnormals.
double share_of_limit(float got, double exact, double roundings) {
  if (std::isnan(exact)) return std::isnan(got) ? 0 : HUGE_VAL;
  if (got == static_cast<float>(exact) && std::isinf(got)) return 0;
  const double share = std::abs(got - exact) / (roundings * 0x1p-24 * exact + 0x1p-147);
  return std::isnan(share) ? HUGE_VAL : share;
}

/// judge(x, what `function` makes of x) gives a share of the limit.
template <class Function, class Judge>
bool is_within_limit(const char* name, std::int64_t stride, Function function, Judge judge) {
  constexpr std::int64_t kCount = kLanes<float>;
  Worst worst;
#pragma omp parallel for schedule(dynamic, 4096)
  for (std::int64_t first = 0; first < std::int64_t{1} << 32; first += kCount * stride) {
    std::array<float, kCount> inputs;
    for (std::int64_t lane = 0; lane < kCount; ++lane) {
      inputs[lane] = std::bit_cast<float>(static_cast<std::uint32_t>(first + lane * stride));
    }
    const std::array results = function(inputs);
    thread_local double own = 0;
    for (std::int64_t lane = 0; lane < kCount; ++lane) {
      const double share = judge(inputs[lane], results[lane]);
      if (share <= own) continue;
      own = share;
#pragma omp critical
      if (share > worst.share) worst = {share, inputs[lane]};
    }
  }
  std::printf("%s: at most %.3f of its limit, at %.9g\n", name, worst.share, worst.input);
  return worst.share > 0 && worst.share <= 1;
}

template <class Function>
auto on_lanes(Function function) {
  return [=](const std::array<float, kLanes<float>>& inputs)
             HWY_ATTR { return lanes_of(function(hn::LoadU(Tag<float>(), inputs.data()))); };
}

bool check_functions(std::int64_t stride) {
  using V = Vector<float>;
  const auto exponential = [](double a, float got) { return share_of_limit(got, std::exp(-a), 5); };
  const std::array passes{
      is_within_limit("exp_of_minus", stride,
                      on_lanes([](V a) HWY_ATTR { return exp_of_minus(a); }),
                      [=](double a, float got) { return a < 0 ? 0 : exponential(a, got); }),
      is_within_limit("exp_of_minus_any", stride,
                      on_lanes([](V a) HWY_ATTR { return exp_of_minus_any(a); }), exponential),
      is_within_limit("RaisedExp", stride, on_lanes(RaisedExp()),
                      [](double x, float got) {
                        const bool has_given_up = x > 44 && std::isinf(got);
                        const double exact = std::exp(x) * RaisedExp::kScale;
                        return has_given_up ? 0 : share_of_limit(got, exact, 5);
                      }),
      is_within_limit(
          "sigmoid", stride, on_lanes([](V x) HWY_ATTR { return sigmoid(x); }),
          [](double x, float got) { return share_of_limit(got, 1 / (1 + std::exp(-x)), 5); }),
      is_within_limit("normal_at", stride,
                      on_lanes([](V x) HWY_ATTR { return normal_at(x).distribution; }),
                      [](double x, float got) {
                        const double tail = std::clamp(x, -20.0, 0.0);
                        return share_of_limit(got, std::erfc(-x / std::numbers::sqrt2) / 2,
                                              11 + 2 * tail * tail);
                      })};
  return std::ranges::all_of(passes, std::identity());
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::cpu {
namespace {

bool check_target(const std::string& name, std::int64_t stride) {
  std::printf("%s\n", name.c_str());
  return KERNELGATE_ON_TARGET(find_target(name), check_functions)(stride);
}

}  // namespace
}  // namespace kernelgate::cpu

int main(int count, char** words) try {
  const std::int64_t stride = count > 1 ? std::stoll(words[1]) : 1;
  bool passes = stride > 0;
  for (const std::string& name :
       count > 2 ? std::vector<std::string>{words[2]} : kernelgate::simd_targets()) {
    passes = passes && kernelgate::cpu::check_target(name, stride);
  }
  return passes ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
#endif
