#include "verify/sweep/thresholds.h"

#include "verify/sweep/patterns.h"

namespace kernelgate::verify {

std::vector<double> thresholds_in(const reference::Plan& plan) {
  const std::vector<reference::Node>& nodes = plan.graph->nodes;
  std::set<double> thresholds;
  // By node: whether it depends on a floating-point input, other than through a choice.
  std::vector<bool> is_data;
  for (const reference::Node& node : nodes) {
    const bool reads_data =
        std::ranges::any_of(node.operands, [&](std::size_t operand) { return is_data[operand]; });
    const bool compares = node.is("less") || node.is("less_equal") || node.is("equal");
    is_data.push_back(node.is("input") ? is_float(node.dtype) : reads_data && !compares);
    if (!reads_data || !(compares || node.is("maximum"))) continue;
    for (std::size_t operand : node.operands) {
      while (nodes[operand].primitive->traits.copies) {
        operand = nodes[operand].operands[0];
      }
      const auto constant = static_cast<double>(plan.steps[operand].constant);
      if (nodes[operand].is("constant") && std::isfinite(constant))
        thresholds.insert(std::abs(constant));
    }
  }
  return {thresholds.begin(), thresholds.end()};
}

Tensor with_thresholds(const Tensor& tensor, std::span<const double> thresholds) {
  const auto& format = reference::format_of<double>(tensor.dtype());
  std::vector<double> values;
  for (const double threshold : thresholds) {
    const double at = format.round(std::min(threshold, format.largest));
    // The neighbours of zero are subnormal, and have a pattern of their own.
    const double below = at == 0 ? 0 : at - format.spacing(at * (1 - format.unit_roundoff));
    const double above = at == 0 ? 0 : std::min(at + format.spacing(at), format.largest);
    values.insert(values.end(), {at, -at, below, -below, above, -above});
  }
  Tensor copy = scaled(tensor, 1);
  for (std::int64_t index = 0; index < copy.elements(); index += 2) {
    reference::write(copy, index, values[index / 2 % values.size()]);
  }
  return copy;
}

}  // namespace kernelgate::verify
