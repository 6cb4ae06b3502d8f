#include "verify/sweep/layout_switches.h"

#include "verify/model/signature.h"

namespace kernelgate::verify {
namespace {

/// Below it, the layout is dense or is the same as another.
std::size_t lowest_rank(Layout layout) {
  switch (layout) {
    case Layout::offset:
    case Layout::indexed:
      return 0;
    case Layout::stepped:
    case Layout::reversed:
    case Layout::broadcast:
      return 1;
    case Layout::permuted:
      return 3;
    case Layout::channels_last:
    case Layout::channels_last_sliced:
      return 4;
    default:
      return 2;
  }
}

struct InputForm {
  std::size_t rank;
  /// Not so for statistics of another input, or for integers that must keep their values.
  bool may_repeat_values;
};

InputForm form_of(const Operator& op, std::size_t index, DType dtype, const Shape& shape) {
  if (op.signature && !op.signature->inputs[index].is_inferred) {
    const Argument& input = op.signature->inputs[index];
    if (input.is_plain) return {0, false};
    return {input.axes.size(), is_float(input.dtype.value_or(dtype))};
  }
  // A defined operator infers the types of its upstream gradients, which may have any rank.
  if (op.signature) return {2, true};
  const ShapeRule rule = op.schema->inputs[index].shape;
  if (index == 0 || rule == ShapeRule::like_main) return {shape.rank(), true};
  return {rule == ShapeRule::scalar ? 0U : 1U, false};
}

}  // namespace

std::vector<std::string> layout_switches(const Operator& op, DType dtype, const Shape& shape,
                                         Layouts layouts) {
  std::vector<std::string> switches;
  for (std::size_t number = 0; number < kLayoutNames.size(); ++number) {
    const auto layout = static_cast<Layout>(number);
    if (!admits(layouts, layout) || layout == Layout::far_rows) continue;
    const std::size_t before = switches.size();
    for (std::size_t index = 0; index < op.schema->inputs.size(); ++index) {
      const auto [rank, may_repeat_values] = form_of(op, index, dtype, shape);
      if (rank < lowest_rank(layout) || (is_broadcast(layout) && !may_repeat_values)) continue;
      if (layout == Layout::indexed && (rank > 0 || op.signature)) continue;
      switches.push_back(layout_switch(op.schema->inputs[index].name, layout));
    }
    if (switches.size() > before + 1 && !is_broadcast(layout) && layout != Layout::indexed)
      switches.push_back(layout_switch(kAllInputs, layout));
  }
  return switches;
}

std::vector<std::string> far_row_switches(const Operator& op, DType dtype, const Shape& shape) {
  std::vector<std::string> switches;
  for (std::size_t index = 0; index < op.schema->inputs.size(); ++index) {
    const auto [rank, is_data] = form_of(op, index, dtype, shape);
    if (rank >= 2 && is_data)
      switches.push_back(layout_switch(op.schema->inputs[index].name, Layout::far_rows));
  }
  return switches;
}

}  // namespace kernelgate::verify
