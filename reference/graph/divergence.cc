#include "reference/graph/divergence.h"

#include <mutex>
#include <set>

#include "reference/numbers/elements.h"

namespace kernelgate::reference {

void NotFinite::add_all(std::span<const double> values) {
  const auto is_not_finite = [values](std::int64_t at) { return !std::isfinite(values[at]); };
  if (!any_lane(std::ssize(values), is_not_finite)) return;
  for (const double value : values) {
    add(value);
  }
}

void NotFinite::add_all(const NotFinite& other) {
  has_nan = has_nan || other.has_nan;
  has_infinity = has_infinity || other.has_infinity;
}

Divergence::Divergence(const CallGraph& graph, const Schedule* schedule)
    : outputs(graph.plan->graph->outputs.size()) {
  std::set<std::string_view> scanned;
  std::mutex mutex;
  for (std::size_t index = 0; index < graph.plan->steps.size(); ++index) {
    const Node& node = graph.plan->graph->nodes[index];
    if (!node.is("input") || (schedule != nullptr && !schedule->steps[index])) continue;
    if (schedule == nullptr && !scanned.insert(node.name).second) continue;
    const Tensor& tensor = graph.leaves(node);
    const Layout whole = Layout::dense(graph.plan->steps[index].extents);
    // The evaluation refuses a tensor of another shape.
    if (tensor.elements() != whole.elements()) continue;
    const ElementReader reader(tensor);
    const Layout part = schedule != nullptr ? whole.cropped(schedule->steps[index]->region) : whole;
    for_each_stretch({part}, 1, [&](const Stretch& stretch) {
      NotFinite found;
      reader.for_each_block(
          stretch.offsets[0], stretch.strides[0], stretch.count,
          [&](std::int64_t /*done*/, std::span<const double> values) { found.add_all(values); });
      if (!found.has_any()) return;
      const std::lock_guard lock(mutex);
      inputs.add_all(found);
    });
  }
}

bool Divergence::may_spread_in(std::size_t output) const {
  if (inputs.has_nan && std::ranges::any_of(outputs, &NotFinite::has_nan)) return true;
  // An infinity may be a mask, as in log_softmax, and is then no divergence.
  return outputs[output].has_nan || (outputs[output].has_infinity && !has_masked);
}

}  // namespace kernelgate::reference
