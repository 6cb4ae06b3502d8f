// The primitives that put the same elements in other places, whatever an element holds.
#pragma once

#include "reference/graph/tiling.h"
#include "reference/rules/array.h"

namespace kernelgate::reference {

/// Takes a region from the elements that a schedule has computed of a node.
template <class Element>
View<Element> cropped(View<Element> computed, const Schedule& schedule, std::size_t node,
                      Region region) {
  if (region.elements() == 0) return View<Element>::make(region.extents);
  std::ranges::transform(region.first, schedule.steps[node]->region.first, region.first.begin(),
                         std::minus());
  computed.layout = computed.layout.cropped(region);
  return computed;
}

/// A region of one node. Each operand is cropped to what that region needs.
template <class Element>
class Moves {
 public:
  using Values = View<Element>;

  const Plan::Step& step;
  const Schedule::Step& part;
  std::vector<Values> of;

  const Extents& extents() const { return part.region.extents; }
  const Extents& parameters() const { return step.from.parameters; }

  /// Calls write(the next elements, the first one's row-major index in the whole node, the step
  /// between their indices), on any thread.
  template <class Write>
  Values fill_stretches(const Write& write) const {
    const Values result = Values::make(extents());
    const Layout indices = Layout::dense(step.extents).cropped(part.region);
    for_each_stretch({result.layout, indices}, 1, [&](const Stretch& stretch) {
      write(std::span(&result[stretch.offsets[0]], stretch.count), stretch.offsets[1],
            stretch.strides[1]);
    });
    return result;
  }

  /// at(index) for each element, by that index.
  template <class At>
  Values fill(const At& at) const {
    return fill_stretches([&at](std::span<Element> out, std::int64_t first, std::int64_t stride) {
      for (std::int64_t index = 0; index < std::ssize(out); ++index) {
        out[index] = at(first + index * stride);
      }
    });
  }

  Values reshape() {
    const Region& need = part.needs[0];
    if (need.elements() == part.region.elements()) return reshaped(std::move(of[0]), extents());
    const Extents& whole = step.from.operands[0];
    return fill([&, &source = of[0]](std::int64_t index) {
      std::int64_t offset = source.layout.offset;
      for (std::size_t axis = whole.size(); axis-- > 0; index /= whole[axis]) {
        offset += (index % whole[axis] - need.first[axis]) * source.layout.strides[axis];
      }
      return source[offset];
    });
  }

  Values permute() {
    Extents strides(extents().size());
    std::ranges::transform(parameters(), strides.begin(),
                           [this](std::int64_t axis) { return of[0].layout.strides[axis]; });
    return view({extents(), strides, of[0].layout.offset});
  }

  Values expand() { return view(of[0].layout.expanded(extents())); }

  /// A slice, or windows. The first parameter is the axis, and the last the step along it.
  Values strided() {
    Layout layout{extents(), of[0].layout.strides, of[0].layout.offset};
    const std::int64_t axis = parameters().front();
    const std::int64_t stride = layout.strides[axis];
    layout.strides.resize(extents().size(), stride);
    layout.strides[axis] = extents()[axis] > 1 ? stride * parameters().back() : 0;
    if (parameters().back() < 0) layout.offset += (of[0].layout.extents[axis] - 1) * stride;
    return view(layout);
  }

  Values concat() const {
    const Values result = Values::make(extents());
    Values place = result;
    const auto axis = static_cast<std::size_t>(parameters()[0]);
    for (const Values& operand : of) {
      place.layout.extents = operand.layout.extents;
      copy_elements(operand, place);
      place.layout.offset += place.layout.extents[axis] * place.layout.strides[axis];
    }
    return result;
  }

 private:
  Values view(Layout layout) {
    of[0].layout = std::move(layout);
    return std::move(of[0]);
  }
};

}  // namespace kernelgate::reference
