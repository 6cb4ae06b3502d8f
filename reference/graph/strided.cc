#include "reference/graph/strided.h"

namespace kernelgate::reference {
namespace {

struct JointAxis {
  std::int64_t extent;
  std::array<std::int64_t, 4> strides;
};

/// The axes from the last to the first, with neighbours merged where every layout allows it.
std::vector<JointAxis> merged_axes(const std::vector<Layout>& layouts) {
  std::vector<JointAxis> axes;
  for (std::size_t axis = layouts[0].extents.size(); axis-- > 0;) {
    JointAxis next{layouts[0].extents[axis], {}};
    if (next.extent == 1) continue;
    bool continues = !axes.empty();
    for (std::size_t one = 0; one < layouts.size(); ++one) {
      next.strides[one] = layouts[one].strides[axis];
      continues = continues && next.strides[one] == axes.back().strides[one] * axes.back().extent;
    }
    if (continues) {
      axes.back().extent *= next.extent;
    } else {
      axes.push_back(next);
    }
  }
  if (axes.empty()) axes.push_back({1, {}});
  return axes;
}

}  // namespace

Layout Layout::dense(const Extents& extents) {
  Layout layout{extents, Extents(extents.size(), 1)};
  for (std::size_t axis = extents.size(); axis-- > 1;) {
    layout.strides[axis - 1] = layout.strides[axis] * extents[axis];
  }
  return layout;
}

bool Layout::is_dense() const {
  const std::vector<JointAxis> axes = merged_axes({*this});
  return axes.size() == 1 && (axes[0].extent == 1 || axes[0].strides[0] == 1);
}

Layout Layout::viewed(Primitive primitive, const Plan::Step& step) const {
  if (primitive == Primitive::expand) return expanded(step.extents);
  const Extents& given = step.parameters;
  Layout view{step.extents, strides, offset};
  if (primitive == Primitive::permute) {
    std::ranges::transform(given, view.strides.begin(),
                           [this](auto axis) { return strides[axis]; });
    return view;
  }
  const std::int64_t stride = strides[given[0]];
  if (primitive == Primitive::windows) {
    view.strides.push_back(stride);
  } else if (given[2] > 0) {
    view.offset += given[1] * stride;
  }
  view.strides[given[0]] = step.extents[given[0]] > 1 ? stride * given.back() : 0;
  return view;
}

Layout Layout::expanded(const Extents& to) const {
  Layout view{to, Extents(to.size()), offset};
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] != 1) view.strides[axis + to.size() - extents.size()] = strides[axis];
  }
  return view;
}

Layout Layout::outer(std::size_t axes) const {
  Layout view = *this;
  view.extents.resize(extents.size() - axes);
  view.strides.resize(extents.size() - axes);
  return view;
}

void for_each_stretch(const std::vector<Layout>& layouts, std::int64_t weight,
                      const std::function<void(const Stretch&)>& visit) {
  constexpr std::int64_t kStepsInAStretch = 8192;
  constexpr std::int64_t kFewestToShare = 8;
  const std::int64_t elements = layouts[0].elements();
  if (elements == 0) return;
  const std::vector<JointAxis> axes = merged_axes(layouts);
  const JointAxis& inner = axes.front();
  const std::int64_t length = 1 + kStepsInAStretch / std::max<std::int64_t>(weight, 1);
  const std::int64_t per_row = (inner.extent + length - 1) / length;
  const std::int64_t stretches = elements / inner.extent * per_row;
#pragma omp parallel for if (elements >= kFewestToShare * length)
  for (std::int64_t index = 0; index < stretches; ++index) {
    const std::int64_t first = index % per_row * length;
    Stretch stretch{.strides = inner.strides, .count = std::min(length, inner.extent - first)};
    for (std::size_t one = 0; one < layouts.size(); ++one) {
      stretch.offsets[one] = layouts[one].offset + first * inner.strides[one];
      std::int64_t row = index / per_row;
      for (const JointAxis& axis : std::span(axes).subspan(1)) {
        stretch.offsets[one] += row % axis.extent * axis.strides[one];
        row /= axis.extent;
      }
    }
    visit(stretch);
  }
}

}  // namespace kernelgate::reference
