#pragma once

#include "reference/rules/moves.h"
#include "reference/sampling/noise.h"

namespace kernelgate::reference {

/// So many root mean squares is the furthest that a kernel's value is taken to lie from the exact.
inline constexpr double kReach = 6;
/// What lies within reach, and in no run, is put into some runs at this share of its size.
inline constexpr double kShareOfTail = 0.25;
/// A kernel may rearrange arithmetic in its compute type, and then err this many times as much.
inline constexpr double kRearranged = 4;

/// A region of a node, in the exact run and in the others.
struct Sampled {
  /// Zeros, for an array that has no deviations.
  View<Deviations> deviations_or_zeros() const {
    static const std::shared_ptr<Deviations[]> kZero(new Deviations[1]{});
    if (deviations.memory) return deviations;
    const Extents& extents = exact.layout.extents;
    return {kZero, 1, {extents, Extents(extents.size())}};
  }
  bool deviates() const { return deviations.memory != nullptr; }

  Array<double> exact;
  /// It has no memory if every run is exact.
  View<Deviations> deviations = {};
};

struct SampledElement {
  double in_run(int run) const { return value + deviations[run]; }
  double reach() const { return kReach * deviations.root_mean_square(); }
  /// So low that its error changes nothing for an exponential or a maximum.
  /// A mask near the end of its type's range has no known deviations.
  bool is_masked() const {
    if (!Bounded<double>(value).is_masked()) return false;
    const double most = reach();
    return !std::isfinite(most) || Bounded<double>(value, most).is_masked();
  }

  double value;
  const Deviations& deviations;
};

inline Deviations of_product(const SampledElement& a, const SampledElement& b) {
  return a.deviations * b.value + b.deviations * a.value + a.deviations * b.deviations;
}

/// One row of an operand.
struct SampledRow {
  SampledElement operator[](std::int64_t index) const {
    return {exact[index * exact_stride].value, deviations[index * deviations_stride]};
  }

  const Bounded<double>* exact;
  std::int64_t exact_stride;
  const Deviations* deviations;
  std::int64_t deviations_stride;
  std::int64_t length;
};

/// What a sample rule has to work with. It returns the deviations of `result`.
struct SampledNode {
  const Extents& extents() const { return part.region.extents; }
  const Node& operand(std::size_t position) const {
    return plan.graph->nodes[node.operands[position]];
  }
  bool is_never_negative(std::size_t position) const {
    return plan.steps[node.operands[position]].is_never_negative;
  }
  bool is_scan() const { return extents().size() == of[0].exact.layout.extents.size(); }

  /// Whether no run can differ from the exact one here.
  bool is_exact() const;

  /// What the node's own roundings add to an element of `result`, if they may be `times` as large
  /// as its error.
  Deviations own_error(const Bounded<double>& element, double times = 1) const {
    return noise.of(element.value, times * element.error());
  }

  /// rule(element of `result`, each operand's element), for a node that works element by element.
  template <std::size_t kOperands, class Rule>
  View<Deviations> map(const Rule& rule) const;

  /// Calls rule(row of `result`, its deviations, each operand's row) along the last axis.
  View<Deviations> by_rows(const std::function<void(const Bounded<double>*, Deviations*,
                                                    std::span<const SampledRow>)>& rule) const;

  const Plan& plan;
  const Node& node;
  const Schedule::Step& part;
  const std::size_t index;
  const DType storage;
  const ErrorModel<double> model;
  std::vector<Sampled> of;
  /// Its errors are those that the node commits by itself, on exact operands. The rule of a
  /// matrix product fills it in, since it has no use for so costly a worst case.
  Array<double> result;
  const Noise noise{index};
};

/// The deviations that an element keeps. At the edge of its type's range, sound kernels differ.
inline Deviations settled(const Bounded<double>& result, const Deviations& deviations) {
  if (!result.is_finite()) return {};
  return result.is_at_edge() ? Deviations::unknown() : deviations;
}

template <std::size_t kOperands, class Rule>
View<Deviations> SampledNode::map(const Rule& rule) const {
  if (is_exact()) return {};
  View<Deviations> made;
  for (const Sampled& operand : of) {
    if (operand.deviates() && operand.deviations.is_spare(extents()))
      made = {operand.deviations.memory, operand.deviations.capacity, Layout::dense(extents())};
  }
  if (!made.memory) made = View<Deviations>::make(extents());
  std::vector<Layout> layouts{made.layout, result.layout};
  std::array<View<Deviations>, kOperands> deviations;
  for (std::size_t position = 0; position < deviations.size(); ++position) {
    deviations[position] = of[position].deviations_or_zeros();
    layouts.push_back(of[position].exact.layout.expanded(extents()));
    layouts.push_back(deviations[position].layout.expanded(extents()));
  }
  const auto visit = [&]<std::size_t... kEach>(const Stretch& stretch,
                                               std::index_sequence<kEach...>) {
    for (std::int64_t at = 0; at < stretch.count; ++at) {
      const Bounded<double>& exact = result[stretch.at(1, at)];
      made[stretch.at(0, at)] = settled(
          exact, rule(exact, SampledElement{of[kEach].exact[stretch.at(2 + 2 * kEach, at)].value,
                                            deviations[kEach][stretch.at(3 + 2 * kEach, at)]}...));
    }
  };
  for_each_stretch(layouts, 4, [&](const Stretch& stretch) {
    vectorised([&] { visit(stretch, std::make_index_sequence<kOperands>()); });
  });
  return made;
}

}  // namespace kernelgate::reference
