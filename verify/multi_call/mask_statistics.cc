// Whether masks from any generator look like independent draws. Each test counts something that is
// binomial for a sound one, so its band follows from the size of the sample.
#include <fmt/format.h>

#include <cstring>
#include <numeric>

#include "verify/judge/chance.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {
namespace {

using Mask = std::span<const std::uint8_t>;

/// Another stream than the case's own. High words and near neighbours are where generators fail.
struct Shift {
  std::string_view attribute;
  std::uint64_t by;
};

constexpr std::uint64_t kHighWord = std::uint64_t{1} << 32;
constexpr std::array<Shift, 7> kShifts{{{"offset", 1},
                                        {"offset", 4},
                                        {"offset", 1 << 16},
                                        {"offset", kHighWord},
                                        {"seed", 1},
                                        {"seed", 1 << 16},
                                        {"seed", kHighWord}}};

/// Keeps the first finding.
class Tests {
 public:
  Tests(double keep_chance, std::size_t width) : keep_(keep_chance), width_(width) {}

  const std::string& finding() const { return finding_; }

  void keep_rate(const std::vector<Mask>& masks) {
    double kept = 0;
    for (const Mask mask : masks) {
      kept += count_kept(mask);
    }
    const auto count = static_cast<double>(masks.size() * masks.front().size());
    expect(kept / count, count, keep_, "the share kept");
  }

  void rows_and_columns(const std::vector<Mask>& masks) {
    const std::size_t rows = masks.front().size() / width_;
    std::vector<std::int32_t> by_row(rows);
    std::vector<std::int32_t> by_column(width_);
    for (const Mask mask : masks) {
      for (std::size_t row = 0; row < rows; ++row) {
        const Mask cells = mask.subspan(row * width_, width_);
        by_row[row] += static_cast<std::int32_t>(count_kept(cells));
        std::ranges::transform(by_column, cells, by_column.begin(), std::plus());
      }
    }
    const auto expect_each = [&](const auto& counts, std::size_t cells, std::string_view what) {
      const auto trials = static_cast<double>(cells * masks.size());
      for (std::size_t index = 0; index < counts.size(); ++index) {
        expect(counts[index] / trials, trials, keep_,
               fmt::format("the share kept in {} {}", what, index));
      }
    };
    expect_each(by_row, width_, "row");
    expect_each(by_column, rows, "column");
  }

  void lags(Mask mask) {
    constexpr std::size_t kEveryLagUpTo = 32;
    for (std::size_t lag = 1; lag <= mask.size() / 4;
         lag = lag < kEveryLagUpTo ? lag + 1 : 2 * lag) {
      one_lag(mask, lag, fmt::format("elements {} apart", lag));
    }
    for (const std::size_t rows : {1, 2, 4, 8, 16, 32}) {
      one_lag(mask, rows * width_, fmt::format("elements {} rows apart", rows));
    }
  }

  void independent(Mask a, Mask b, std::string_view a_name, std::string_view b_name) {
    expect(agreement(a, b), static_cast<double>(a.size()), agree_chance(),
           fmt::format("the agreement of {} with {}", a_name, b_name), kPair);
    repeats(a, b, a_name, b_name);
    repeats(b, a, b_name, a_name);
  }

  /// Finds a period or a shift of any length, by looking for the start of `a` in `b`.
  void repeats(Mask a, Mask b, std::string_view a_name, std::string_view b_name) {
    constexpr std::size_t kWindow = 1024;
    const double by_chance = static_cast<double>(b.size()) * std::pow(agree_chance(), kWindow);
    if (!finding_.empty() || a.size() < kWindow || by_chance > kFalseAlarm) return;
    const std::size_t skip = a.data() == b.data() ? kWindow : 0;
    const void* found = memmem(b.data() + skip, b.size() - skip, a.data(), kWindow);
    if (found == nullptr) return;
    finding_ = fmt::format("the first {} elements of {} come again at element {} of {}", kWindow,
                           a_name, static_cast<const std::uint8_t*>(found) - b.data(), b_name);
  }

 private:
  static constexpr int kPair = 2;

  static double count_kept(Mask mask) {
    return static_cast<double>(std::reduce(mask.begin(), mask.end(), std::int64_t{0}));
  }

  static double agreement(Mask a, Mask b) {
    std::int64_t same = 0;
    for (std::size_t index = 0; index < a.size(); ++index) {
      same += a[index] == b[index] ? 1 : 0;
    }
    return static_cast<double>(same) / static_cast<double>(a.size());
  }

  double agree_chance() const { return keep_ * keep_ + (1 - keep_) * (1 - keep_); }

  /// The pairs overlap, but they fall into two sets that do not. The bound for the smaller set
  /// holds for both together.
  void one_lag(Mask mask, std::size_t lag, std::string_view what) {
    if (lag > mask.size() / 4) return;
    const std::size_t trials = (mask.size() - 2 * lag) / 2;
    expect(agreement(mask.first(mask.size() - lag), mask.subspan(lag)), static_cast<double>(trials),
           agree_chance(), fmt::format("the agreement of {}", what), kPair);
  }

  void expect(double rate, double trials, double chance, std::string_view what,
              int draws_per_trial = 1) {
    if (!finding_.empty() || fits_chance(rate, trials, chance, draws_per_trial)) return;
    finding_ = fmt::format("{} is {:.5f}, too far from {:.5f} for {:.0f} draws", what, rate, chance,
                           trials);
  }

  double keep_;
  std::size_t width_;
  std::string finding_;
};

std::string name_of(const Shift& shift) {
  return fmt::format("the mask of {} + {}", shift.attribute, shift.by);
}

Mask mask_in(const Tensors& outputs) {
  return outputs.at("mask").front().values<const std::uint8_t>();
}

CaseInputs shifted(CaseInputs inputs, const Shift& shift) {
  const auto value = static_cast<std::uint64_t>(inputs.call().integer(shift.attribute));
  inputs.attributes[std::string(shift.attribute)] = value + shift.by;
  return inputs;
}

/// `masks` are the case's own, then one for each of kShifts.
std::string first_finding(const std::vector<Mask>& masks, Mask longer, const CaseInputs& inputs) {
  const Shape shape = inputs.shape();
  Tests tests(1 - inputs.call().real("p"), shape.rank() == 0 ? 1 : shape[shape.rank() - 1]);
  tests.repeats(longer, longer, "a long mask", "itself");
  for (std::size_t shift = 0; shift < kShifts.size(); ++shift) {
    tests.independent(masks.front(), masks[shift + 1], "the mask", name_of(kShifts[shift]));
    // Ranks take successive seeds, and steps successive offsets, so a key may not just add the two.
    for (std::size_t other = 0; other < shift; ++other) {
      if (kShifts[other].by != kShifts[shift].by) continue;
      tests.independent(masks[other + 1], masks[shift + 1], name_of(kShifts[other]),
                        name_of(kShifts[shift]));
    }
  }
  tests.keep_rate(masks);
  tests.lags(masks.front());
  tests.rows_and_columns(masks);
  return tests.finding();
}

void test_masks(const Case& description, std::uint64_t seed, MultiCallRun& calls) {
  // The run's seed chooses the stream too.
  const CaseInputs seeded = shifted(make_case_inputs(description, seed), {"seed", seed});
  const auto first = calls.call(seeded, "in the first call");
  if (!first || !first->outputs.contains("mask") || seeded.shape().elements() == 0) return;
  std::vector<Tensors> drawn{first->outputs};
  for (const Shift& shift : kShifts) {
    const auto other = calls.call_unjudged(shifted(seeded, shift), "for " + name_of(shift));
    if (!other) return;
    drawn.push_back(other->outputs);
  }
  const auto replay = calls.call_unjudged(seeded, "in the replay");
  if (!replay) return;
  // Longer than a pass of all the threads of a large GPU.
  Case long_case = description;
  long_case.shape = {4099, 1031};
  long_case.data = &pattern_named(description.dtype, "zeros");
  const auto longer = calls.call_unjudged(make_case_inputs(long_case, seed), "for a long mask");
  if (!longer) return;

  std::vector<Mask> masks(drawn.size());
  std::ranges::transform(drawn, masks.begin(), mask_in);
  const std::string finding = std::ranges::equal(masks.front(), mask_in(replay->outputs))
                                  ? first_finding(masks, mask_in(longer->outputs), seeded)
                                  : "the same seed and offset gave another mask";
  if (!finding.empty()) calls.fail(reports::Check::mask_statistics, finding);
}

}  // namespace

const MultiCallTest& mask_statistics_test() {
  // Over the eight masks, p = 0.1 held in 8 bits is 13 standard deviations out; the band is 7.5.
  static const MultiCallTest test{"mask_statistics", {769, 1031}, test_masks, 16, true};
  return test;
}

}  // namespace kernelgate::verify
