#include "verify/judge/screen.h"

#include <atomic>
#include <numeric>

#include "kernels/core/arithmetic.h"
#include "text/hash.h"

namespace kernelgate::verify {
namespace {

using reference::flag, reference::fold_lanes;

constexpr std::int64_t kBlockHeight = 16;
constexpr std::int64_t kBlockElements = 256;
constexpr double kInfinitelyWrong = std::numeric_limits<double>::infinity();

/// How the elements of a block differ from their estimates.
struct BlockErrors {
  /// An element that is not finite agrees with its estimate, or else is infinitely wrong.
  BlockErrors(std::span<const double> got, const double* estimates,
              const reference::Format<double>& output) {
    std::array<double, kBlockElements> errors;
    std::array<double, kBlockElements> ulps;
    const std::int64_t count = std::ssize(got);
    reference::for_each_lane(count, [=, to_errors = errors.data(), to_ulps = ulps.data(),
                                     format = output](std::int64_t at) {
      const double value = estimates[at];
      const double infinity = std::copysign(kInfinitelyWrong, value);
      const std::int64_t agrees = flag(got[at] == infinity, std::abs(value) > format.largest) |
                                  flag(std::isnan(got[at]), std::isnan(value));
      const double apart = std::abs(got[at] - value);
      const double error = apart < kInfinitelyWrong ? apart : kInfinitelyWrong;
      to_errors[at] = agrees != 0 ? 0 : error;
      to_ulps[at] = format.spacing(std::abs(value) < kInfinitelyWrong ? value : 0);
    });
    const auto larger = [](double a, double b) { return a > b ? a : b; };
    const double* error = errors.data();
    const double* ulp = ulps.data();
    element = fold_lanes(count, 0.0, larger, [=](std::int64_t at) { return error[at] / ulp[at]; });
    peak = fold_lanes(count, 0.0, larger, [=](std::int64_t at) { return error[at]; });
    squares = fold_lanes(count, 0.0, std::plus(), [=](auto at) { return error[at] * error[at]; });
    ulp_squares = fold_lanes(count, 0.0, std::plus(), [=](auto at) { return ulp[at] * ulp[at]; });
  }

  double element;
  double peak;
  double squares;
  double ulp_squares;
};

/// An integer's ULP is 1.
const reference::Format<double>& format_for_ulps(DType dtype) {
  static constexpr reference::Format<double> kIntegers{0x1p-101, 0x1p100, 0x1p100, 0};
  return is_float(dtype) ? reference::format_of<double>(dtype) : kIntegers;
}

void raise_score(double& score, double to) {
  if (std::isnan(to)) to = kInfinitelyWrong;
  const std::atomic_ref shared(score);
  for (double now = shared.load(); now < to && !shared.compare_exchange_weak(now, to);) {
  }
}

double ratio(double part, double whole) {
  return part == 0 ? 0 : part / whole;
}

/// Some of the cells, from the lowest score to the highest.
std::vector<std::int64_t> ranked(const std::vector<double>& scores,
                                 const std::function<bool(std::int64_t)>& is_wanted) {
  std::vector<std::int64_t> cells(scores.size());
  std::iota(cells.begin(), cells.end(), 0);
  std::erase_if(cells, [&](std::int64_t cell) { return !is_wanted(cell); });
  std::ranges::sort(cells, {}, [&](std::int64_t cell) { return std::pair(scores[cell], -cell); });
  return cells;
}

/// Twice the upper quartile of those that are finite.
double standing_out(std::vector<double> scores) {
  std::erase(scores, kInfinitelyWrong);
  if (scores.empty()) return 0;
  const auto quartile = scores.begin() + std::ssize(scores) * 3 / 4;
  std::ranges::nth_element(scores, quartile);
  return 2 * *quartile;
}

}  // namespace

OutputScreen::OutputScreen(const reference::Tiling& cells, std::span<OutputJudge* const> judges,
                           std::uint64_t key)
    : cells_(cells), key_(key) {
  for (OutputJudge* judge : judges) {
    auto same = std::ranges::find(compared_, judge->tensor().data(),
                                  [](const Compared& kernel) { return kernel.tensor.data(); });
    if (same == compared_.end()) same = compared_.insert(same, {judge->tensor()});
    same->judges.push_back(judge);
    same->scores.fill(std::vector<double>(cells.count()));
  }
}

void OutputScreen::add(const reference::Region& region, const double* estimates) {
  const std::size_t last = region.extents.size() - 1;
  const std::int64_t width = region.extents[last];
  // The rest of a cell along an axis, from a position in the region.
  const auto left_in_cell = [&](std::size_t axis, std::int64_t at) {
    const std::int64_t side = cells_.tile[axis];
    return std::min(side - (region.first[axis] + at) % side, region.extents[axis] - at);
  };
  std::array<double, kBlockElements> got;
  std::array<double, kBlockElements> expected;
  for (std::int64_t top = 0, height = 1; top * width < region.elements(); top += height) {
    if (last > 0)
      height = std::min(kBlockHeight, left_in_cell(last - 1, top % region.extents[last - 1]));
    const std::int64_t start = region.index_in(cells_.whole, top * width);
    for (std::int64_t left = 0, count = 0; left < width; left += count) {
      count = std::min(kBlockElements / height, left_in_cell(last, left));
      const std::int64_t cell = cells_.index_holding(start + left);
      for (std::int64_t down = 0; down < height; ++down) {
        std::copy_n(estimates + (top + down) * width + left, count, &expected[down * count]);
      }
      for (Compared& kernel : compared_) {
        const reference::ElementReader reader(kernel.tensor);
        for (std::int64_t down = 0; down < height; ++down) {
          reader.read(start + down * cells_.whole[last] + left, 1,
                      std::span(got).subspan(down * count, count));
        }
        const BlockErrors block({got.data(), static_cast<std::size_t>(height * count)},
                                expected.data(), format_for_ulps(kernel.tensor.dtype()));
        const double ulp = std::sqrt(block.ulp_squares / static_cast<double>(height * count));
        raise_score(kernel.scores[kElementError][cell], block.element);
        raise_score(kernel.scores[kPeakError][cell], ratio(block.peak, ulp));
        raise_score(kernel.scores[kBlockError][cell],
                    std::sqrt(ratio(block.squares, block.ulp_squares)));
        raise_score(kernel.scores[kSize][cell], ulp);
      }
    }
  }
}

void OutputScreen::choose(std::int64_t cell, std::vector<std::int64_t>& cells) {
  if (!chosen_.insert(cell).second) return;
  cells.push_back(cell);
  for (const Compared& kernel : compared_) {
    for (OutputJudge* judge : kernel.judges) {
      judge->expect_only(cells_.region(cell, cells_.whole));
    }
  }
}

std::vector<std::int64_t> OutputScreen::first_cells() {
  constexpr std::array<std::int64_t, kMeasures> kHighestOfEach{2, 2, 2, 1};
  constexpr int kSampled = 4;
  std::vector<std::int64_t> cells;
  for (Compared& kernel : compared_) {
    for (std::size_t measure = 0; measure < kMeasures; ++measure) {
      std::vector<double> scores = kernel.scores[measure];
      for (std::int64_t rank = 0; rank < kHighestOfEach[measure]; ++rank) {
        const auto highest = std::ranges::max_element(scores);
        choose(highest - scores.begin(), cells);
        *highest = -1;
      }
    }
    const double peak = standing_out(kernel.scores[kPeakError]);
    const double block = standing_out(kernel.scores[kBlockError]);
    kernel.suspects = ranked(kernel.scores[kBlockError], [&](std::int64_t cell) {
      return kernel.scores[kPeakError][cell] > peak || kernel.scores[kBlockError][cell] > block;
    });
  }
  // The first cell, the last, and the tail of each axis.
  choose(0, cells);
  choose(cells_.count() - 1, cells);
  std::int64_t stride = 1;
  for (std::size_t axis = cells_.tile.size(); axis-- > 0;) {
    const std::int64_t along = divide_up(cells_.whole[axis], cells_.tile[axis]);
    choose((along - 1) * stride, cells);
    stride *= along;
  }
  for (int draw = 0; draw < kSampled; ++draw) {
    key_ = stable_hash("cell", key_);
    choose(static_cast<std::int64_t>((key_ >> 16) % cells_.count()), cells);
  }
  return cells;
}

std::vector<std::int64_t> OutputScreen::next_cells() {
  if (chosen_.empty()) return first_cells();
  // Each round is as large as all before it, so a failure ends them soon.
  const std::size_t most = chosen_.size();
  std::vector<std::int64_t> cells;
  for (Compared& kernel : compared_) {
    if (std::ranges::all_of(kernel.judges, &OutputJudge::has_failed)) continue;
    for (; !kernel.suspects.empty() && cells.size() < most; kernel.suspects.pop_back()) {
      choose(kernel.suspects.back(), cells);
    }
  }
  return cells;
}

}  // namespace kernelgate::verify
