#include "verify/sweep/named_inputs.h"

#include <algorithm>
#include <set>

#include "reference/numbers/elements.h"
#include "verify/sweep/patterns.h"

namespace kernelgate::verify {
namespace {

/// Moves each repeated draw on to the next value that is free, of `count`.
void make_distinct(std::span<std::int64_t> draws, std::int64_t count) {
  std::set<std::int64_t> taken;
  for (std::int64_t& draw : draws) {
    while (!taken.insert(draw).second)
      draw = (draw + 1) % count;
  }
}

/// A mask then neither hides a whole row nor leaves it alone, whichever value hides.
void give_both_values(std::span<std::int64_t> row) {
  if (row.size() > 1 && std::ranges::count(row, row.front()) == std::ssize(row)) row.back() ^= 1;
}

}  // namespace

Tensor varied_example(const Tensor& example, const Variation& variation, std::uint64_t key) {
  const auto& [low, high, distinct, is_sorted] = variation;
  Tensor values = generate_indices({DType::i64, example.shape()}, high - low, key);
  const std::span draws(values.data<std::int64_t>(), values.elements());
  if (high - low > 2 && draws.size() > 2) {
    // Chance alone would leave the two ends of a long table out.
    draws[key % draws.size()] = high - low - 1;
    draws[(key + 1) % draws.size()] = 0;
  }
  const std::int64_t width = example.shape().rank() == 0 ? 1 : example.shape().extents().back();
  const std::int64_t run = distinct > 0 ? distinct : width;
  for (std::int64_t first = 0; first < values.elements(); first += run) {
    const std::span row = draws.subspan(first, std::min(run, values.elements() - first));
    if (distinct > 0) make_distinct(row, high - low);
    if (high - low == 2) give_both_values(row);
    if (is_sorted) std::ranges::sort(row);
  }
  for (std::int64_t index = 0; index < values.elements(); ++index) {
    const auto original = static_cast<std::int64_t>(reference::read(example, index));
    draws[index] = original >= low && original < high ? low + draws[index] : original;
  }
  return values;
}

}  // namespace kernelgate::verify
