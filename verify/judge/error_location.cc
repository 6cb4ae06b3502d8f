#include "verify/judge/error_location.h"

#include <fmt/format.h>

#include "kernels/core/arithmetic.h"
#include "text/text.h"

namespace kernelgate::verify {
namespace {

std::string range_along(std::size_t axis, const reference::Region& box) {
  const std::size_t from_end = box.first.size() - axis;
  const bool is_one = box.extents[axis] == 1;
  const std::string range =
      is_one ? std::to_string(box.first[axis])
             : fmt::format("{} to {}", box.first[axis], box.first[axis] + box.extents[axis] - 1);
  const std::string_view plural = is_one ? "" : "s";
  if (from_end <= 2) return fmt::format("{}{} {}", from_end == 1 ? "column" : "row", plural, range);
  if (from_end == 3 && axis == 1) return fmt::format("head{0} or channel{0} {1}", plural, range);
  return fmt::format("{} of axis {}", range, axis);
}

std::string kind_of_errors(const GridVerdict& verdict, bool is_confined, bool is_tile) {
  constexpr double kSmallError = 0.05;
  const ErrorGroup& wrong = verdict.wrong;
  if (verdict.has_wrong_slope && wrong.residual() <= std::max(1.0, wrong.mean_square() / 10)) {
    const int digits = 2 - std::clamp(static_cast<int>(std::log10(std::abs(wrong.slope()))), -7, 0);
    if (std::abs(1 + wrong.slope()) < 1e-3) return "zeros";
    return fmt::format("a scale, of {:.{}f}", 1 + wrong.slope(), digits);
  }
  const double relative = wrong.relative_error();
  const std::string_view kind = is_tile ? "a wrong tile"
                                : !is_confined && relative < kSmallError
                                    ? "lost precision, or a small change to the formula"
                                    : "wrong values";
  if (!(relative < 1)) return fmt::format("{}, off by more than their size", kind);
  return fmt::format("{}, off by about {:.2g}%", kind, 100 * relative);
}

}  // namespace

std::string describe_errors(std::span<const GridVerdict> verdicts, const Extents& whole) {
  std::vector<std::string> ranges(whole.size());
  const GridVerdict* smallest = nullptr;
  for (const GridVerdict& verdict : verdicts) {
    if (!verdict.is_confined) continue;
    if (smallest == nullptr || verdict.wrong_elements < smallest->wrong_elements)
      smallest = &verdict;
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
      if (!ranges[axis].empty() || verdict.box.extents[axis] == whole[axis]) continue;
      const bool has_gaps = 2 * verdict.wrong_elements <= verdict.box.elements();
      ranges[axis] = (has_gaps ? "parts of " : "") + range_along(axis, verdict.box);
    }
  }
  const bool is_tile = !ranges.back().empty() && !ranges[whole.size() - 2].empty();
  std::erase(ranges, "");
  const std::string place = !ranges.empty()       ? listed(ranges)
                            : smallest != nullptr ? "scattered"
                                                  : "everywhere";
  const GridVerdict& telling =
      smallest != nullptr ? *smallest
                          : *std::ranges::max_element(verdicts, {}, &GridVerdict::wrong_elements);
  return fmt::format("where: {}\nlooks like: {}", place,
                     kind_of_errors(telling, !ranges.empty(), is_tile));
}

std::vector<std::string> map_of_errors(std::span<const float> errors, std::int64_t width) {
  constexpr std::int64_t kMostCells = 32;
  const std::int64_t height = std::ssize(errors) / width;
  const std::int64_t rows_in_cell = divide_up(height, kMostCells);
  const std::int64_t columns_in_cell = divide_up(width, kMostCells);
  std::vector<std::string> map;
  for (std::int64_t top = 0; top < height; top += rows_in_cell) {
    std::string& cells = map.emplace_back();
    for (std::int64_t left = 0; left < width; left += columns_in_cell) {
      double squares = 0;
      double count = 0;
      for (std::int64_t row = top; row < std::min(top + rows_in_cell, height); ++row) {
        for (const double error :
             errors.subspan(row * width + left, std::min(columns_in_cell, width - left))) {
          squares += error * error;
          ++count;
        }
      }
      // A NaN is as wrong as can be.
      const double doublings = std::fmax(std::fmin(std::log2(2 * squares / count) / 2, 9), 0);
      cells += static_cast<char>('0' + static_cast<int>(doublings));
    }
  }
  return map;
}

}  // namespace kernelgate::verify
