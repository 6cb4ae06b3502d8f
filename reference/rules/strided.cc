#include "reference/rules/strided.h"

#include "reference/interrupted.h"

#include <numeric>

namespace kernelgate::reference {
namespace {

constexpr std::int64_t kFewestToShare = 8;

struct JointAxis {
  std::int64_t extent;
  Stretch::ForEachLayout strides;
};

/// The axes from the last to the first, with neighbours merged where every layout allows it.
std::vector<JointAxis> merged_axes(const std::vector<Layout>& layouts) {
  std::vector<JointAxis> axes;
  for (std::size_t axis = layouts[0].extents.size(); axis-- > 0;) {
    JointAxis next{layouts[0].extents[axis], {}};
    if (next.extent == 1) continue;
    bool continues = !axes.empty();
    for (std::size_t view = 0; view < layouts.size(); ++view) {
      next.strides[view] = layouts[view].strides[axis];
      continues = continues && next.strides[view] == axes.back().strides[view] * axes.back().extent;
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

Layout Layout::cropped(const Region& region) const {
  return {region.extents, strides,
          std::inner_product(strides.begin(), strides.end(), region.first.begin(), offset)};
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
  const std::int64_t elements = layouts[0].elements();
  if (elements == 0) return;
  const std::vector<JointAxis> axes = merged_axes(layouts);
  const JointAxis& inner = axes.front();
  const std::int64_t length = 1 + kStepsInAStretch / std::max<std::int64_t>(weight, 1);
  const std::int64_t per_row = (inner.extent + length - 1) / length;
  const std::int64_t stretches = elements / inner.extent * per_row;
#pragma omp parallel for if (elements >= kFewestToShare * length)
  for (std::int64_t index = 0; index < stretches; ++index) {
    if (is_evaluation_stopped) continue;
    const std::int64_t first = index % per_row * length;
    Stretch stretch{.strides = inner.strides, .count = std::min(length, inner.extent - first)};
    for (std::size_t view = 0; view < layouts.size(); ++view) {
      stretch.offsets[view] = layouts[view].offset + first * inner.strides[view];
      std::int64_t row = index / per_row;
      for (const JointAxis& axis : std::span(axes).subspan(1)) {
        stretch.offsets[view] += row % axis.extent * axis.strides[view];
        row /= axis.extent;
      }
    }
    visit(stretch);
  }
}

void for_each_task(std::int64_t count, const std::function<void(std::int64_t)>& task,
                   bool may_share) {
  // Threads would not be kept for the loops inside a parallel region, even one of one thread.
  if (!may_share || count < kFewestToShare) {
    for (std::int64_t index = 0; index < count; ++index) {
      task(index);
    }
    return;
  }
  std::vector<std::exception_ptr> errors(count);
#pragma omp parallel for schedule(dynamic)
  for (std::int64_t index = 0; index < count; ++index) {
    try {
      task(index);
    } catch (...) {
      errors[index] = std::current_exception();
    }
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace kernelgate::reference
