#include "verify/judge/sampled_limit.h"

#include "reference/numbers/formats.h"
#include "verify/judge/error_location.h"

namespace kernelgate::verify {
namespace {

/// The chance that a sound kernel fails one kind of test on one output. There are up to twenty
/// kinds, and a case has a few outputs.
constexpr double kChanceForEachKind = 1e-8;
constexpr std::int64_t kTileSide = 16;

Extents with_two_axes(const Shape& shape) {
  Extents extents(shape.extents().begin(), shape.extents().end());
  while (extents.size() < 2) {
    extents.insert(extents.begin(), 1);
  }
  return extents;
}

/// A block that is this high and wide, and one element thick along the other axes.
Extents flat_block(const Extents& whole, std::int64_t height, std::int64_t width) {
  Extents block(whole.size() - 2, 1);
  block.insert(block.end(), {height, width});
  return block;
}

/// A block that is whole along every axis but one.
Extents slab(Extents whole, std::size_t axis, std::int64_t thickness) {
  whole[axis] = thickness;
  return whole;
}

double coarsest_roundoff(DType output, DType storage) {
  double roundoff = reference::format_of<double>(DType::f32).unit_roundoff;
  for (const DType dtype : {output, storage}) {
    if (is_float(dtype) && size_of(dtype) == 2)
      roundoff = std::max(roundoff, reference::format_of<double>(dtype).unit_roundoff);
  }
  return roundoff;
}

Rarity rarity_among(std::size_t tests) {
  return Rarity(kChanceForEachKind / static_cast<double>(tests));
}

}  // namespace

SampledLimit::SampledLimit(const TensorType& output, DType storage)
    : whole_(with_two_axes(output.shape)),
      roundoff_(coarsest_roundoff(output.dtype, storage)),
      element_limit_(std::sqrt(rarity_among(output.shape.elements()).student)),
      rows_(whole_, flat_block(whole_, 1, whole_.back())),
      columns_(whole_, slab(whole_, whole_.size() - 1, 1)),
      tiles_(whole_, flat_block(whole_, kTileSide, kTileSide)),
      errors_(output.shape.elements()) {}

double SampledLimit::add(std::int64_t index, double got, double value, double rounding,
                         const Deviations& deviations) {
  const double expected = std::sqrt(expected_variance(deviations, rounding));
  if (!std::isfinite(expected)) return expected;
  const double error = (got - value) / expected;
  errors_[index] = static_cast<float>(error);
  // Elements that are exact in every run would only dilute the others.
  if (!std::isfinite(error) || deviations.sum_of_squares() == 0) return expected;
  const ErrorGroup element(error, value / expected, deviations * (1 / expected));
  const std::int64_t height = whole_[whole_.size() - 2];
  const std::int64_t row = index / whole_.back();
  const std::int64_t column = index % whole_.back();
  const std::int64_t row_of_tiles =
      row / height * tiles_.counts[whole_.size() - 2] + row % height / kTileSide;
  rows_.groups[row] += element;
  columns_.groups[column] += element;
  tiles_.groups[row_of_tiles * tiles_.counts.back() + column / kTileSide] += element;
  return expected;
}

double SampledLimit::common_factor(const ErrorGrid& grid) const {
  // A kernel may round a constant to T, and also the scale of a row or of a channel.
  return (grid.groups.size() == 1 ? 1 : 2) * roundoff_;
}

GridVerdict SampledLimit::judge(const ErrorGrid& grid) const {
  const Rarity rarity = rarity_among(grid.groups.size());
  const double factor = common_factor(grid);
  const auto used_by = [&](const ErrorGroup& group) {
    return std::max(group.size_used(rarity), group.slope_used(rarity, factor));
  };
  GridVerdict verdict;
  ErrorGroup others;
  for (std::int64_t index = 0; index < std::ssize(grid.groups); ++index) {
    const ErrorGroup& group = grid.groups[index];
    const double used = used_by(group);
    verdict.used = std::max(verdict.used, used);
    (used > 1 ? verdict.wrong : others) += group;
    if (!(used > 1)) continue;
    const reference::Region region = grid.region_of(index);
    if (verdict.wrong_elements == 0) verdict.box = region;
    verdict.box.include(region);
    verdict.wrong_elements += region.elements();
  }
  verdict.is_confined = verdict.wrong_elements > 0 && !others.is_empty() &&
                        others.mean_square() <= 1 && others.slope_used(rarity, roundoff_) <= 1 &&
                        !(2 * others.relative_error() > verdict.wrong.relative_error());
  verdict.has_wrong_slope = verdict.wrong.slope_used(rarity, factor) > 1;
  return verdict;
}

SampledLimit::Findings SampledLimit::conclude() const {
  const std::size_t last = whole_.size() - 1;
  const ErrorGrid all = columns_.coarsened(whole_);
  // Those that name a place most exactly come first.
  std::vector<GridVerdict> verdicts{judge(columns_)};
  for (std::size_t axis = 0; axis < last; ++axis) {
    verdicts.push_back(judge(rows_.coarsened(slab(whole_, axis, 1))));
  }
  verdicts.push_back(judge(columns_.coarsened(slab(whole_, last, kTileSide))));
  verdicts.push_back(judge(rows_.coarsened(slab(whole_, last - 1, kTileSide))));
  verdicts.insert(verdicts.end(), {judge(rows_), judge(tiles_), judge(all)});

  Findings findings{.used = std::ranges::max(verdicts, {}, &GridVerdict::used).used};
  if (findings.used > 1) findings.description = describe_errors(verdicts, whole_);
  if (const ErrorGroup& group = all.groups.front(); std::isfinite(group.slope())) {
    const auto [low, high] = group.slopes(rarity_among(1), common_factor(all));
    findings.sensitivity = std::max(high - group.slope(), group.slope() - low);
  }
  return findings;
}

std::vector<std::string> SampledLimit::map() const {
  return map_of_errors(errors_, whole_.back());
}

}  // namespace kernelgate::verify
