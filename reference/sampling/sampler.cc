#include "reference/sampling/sampler.h"

#include "reference/interrupted.h"
#include "reference/rules/node_rules.h"
#include "reference/sampling/sampled_node.h"

namespace kernelgate::reference {
namespace {

/// Calls visit(element) for each, on any thread.
template <class Visit>
void for_each_element(const Array<double>& array, const Visit& visit) {
  for_each_stretch({array.layout}, 1, [&](const Stretch& stretch) {
    for (std::int64_t at = 0; at < stretch.count; ++at) {
      visit(array[stretch.at(0, at)]);
    }
  });
}

bool has_error(const Bounded<double>& x) {
  return x.error() > 0 || x.is_at_edge();
}

/// It is dense.
bool is_nearly_all_unknown(const View<Deviations>& deviations) {
  const std::span all(deviations.memory.get(), deviations.capacity);
  const auto unknown =
      std::ranges::count_if(all, [](const Deviations& x) { return std::isnan(x[1]); });
  return 10 * unknown > 9 * deviations.capacity;
}

class Sampler {
 public:
  Sampler(const Plan& plan, const Schedule& schedule, const Leaves& leaves, DType storage,
          const BoundOptions& options)
      : plan_(plan),
        schedule_(schedule),
        leaves_(leaves),
        storage_(storage),
        options_(options),
        nodes_(plan.steps.size()),
        is_lost_(plan.steps.size()) {}

  std::vector<View<Deviations>> run() {
    for (std::size_t index = 0; index < nodes_.size(); ++index) {
      if (!schedule_.steps[index]) continue;
      const std::vector<std::size_t>& operands = plan_.graph->nodes[index].operands;
      is_lost_[index] = std::ranges::any_of(operands, [this](auto at) { return is_lost_[at]; });
      if (!is_lost_[index]) compute(index);
    }
    std::vector<View<Deviations>> outputs;
    outputs.reserve(schedule_.outputs.size());
    for (const auto& [output, region] : schedule_.outputs) {
      outputs.push_back(as_stored(plan_.graph->outputs[output], region));
    }
    return outputs;
  }

 private:
  Sampled part_of(std::size_t node, const Region& region) const {
    const Sampled& all = nodes_[node];
    return {cropped(all.exact, schedule_, node, region),
            all.deviates() ? cropped(all.deviations, schedule_, node, region) : all.deviations};
  }

  void compute(std::size_t index) {
    const Node& node = plan_.graph->nodes[index];
    const Schedule::Step& part = *schedule_.steps[index];
    const auto model = error_model<double>(node, Bound::standard, options_);
    std::vector<Sampled> operands;
    std::vector<Array<double>> exact;
    for (const std::size_t operand : node.operands) {
      operands.push_back(part_of(operand, part.needs[operands.size()]));
      exact.push_back(operands.back().exact);
    }
    for (const std::size_t operand : node.operands) {
      if (plan_.steps[operand].last_use == index) nodes_[operand] = {};
    }
    // No operand has an error here, so the worst case is the node's own.
    Observations seen;
    NodeRules<double> rules{{plan_.steps[index], part, std::move(exact)},
                            plan_,
                            node,
                            leaves_,
                            {{model}},
                            nullptr,
                            seen};
    const Array<double> result = node.primitive->traits.work == Work::multiply_adds
                                     ? Array<double>::make(part.region.extents)
                                     : node.primitive->rule.in<double>()(rules);
    throw_if_stopped();
    SampledNode sampled{plan_, node, part, index, storage_, model, std::move(operands), result};
    nodes_[index] = {sampled.result, node.primitive->sample_rule(sampled)};
    throw_if_stopped();
    if (node.primitive->traits.work == Work::multiply_adds)
      is_lost_[index] = is_nearly_all_unknown(nodes_[index].deviations);
    if (node.primitive->traits.work == Work::view || !nodes_[index].deviates()) return;
    for_each_element(sampled.result, [](Bounded<double>& x) {
      if (has_error(x)) x = Bounded<double>(x.value);
    });
  }

  View<Deviations> as_stored(const GraphOutput& output, const Region& region) const {
    if (is_lost_[output.node]) {
      const auto unknown = View<Deviations>::make(region.extents);
      std::fill_n(unknown.memory.get(), unknown.capacity, Deviations::unknown());
      return unknown;
    }
    const Sampled part = part_of(output.node, region);
    const View<Deviations> stored = copy_of(part.deviations_or_zeros());
    // The graph itself makes the step to an integer or to fp8.
    if (!is_float(output.dtype) || size_of(output.dtype) == 1) return stored;
    const Format<double>& format = format_of<double>(output.dtype);
    const Noise noise(output.node, ~std::uint64_t{0});
    for_each_stretch({stored.layout, part.exact.layout}, 4, [&](const Stretch& stretch) {
      for (std::int64_t at = 0; at < stretch.count; ++at) {
        const double value = part.exact[stretch.at(1, at)].value;
        Deviations& x = stored[stretch.at(0, at)];
        x += noise.of(value, format.unit_roundoff * std::abs(value));
        x[0] = static_cast<float>(format.round(value + x[0]) - value);
        if (format.near_overflow(std::abs(value))) x = Deviations::unknown();
      }
    });
    return stored;
  }

  const Plan& plan_;
  const Schedule& schedule_;
  const Leaves& leaves_;
  DType storage_;
  const BoundOptions& options_;
  std::vector<Sampled> nodes_;
  /// Nothing is known of nearly all of such a node, so what follows from it is not worth running.
  std::vector<bool> is_lost_;
};

}  // namespace

bool SampledNode::is_exact() const {
  if (std::ranges::any_of(of, &Sampled::deviates)) return false;
  std::atomic<bool> errs = false;
  for_each_element(result, [&errs](const Bounded<double>& x) {
    if (x.is_finite() && has_error(x)) errs.store(true, std::memory_order_relaxed);
  });
  return !errs;
}

View<Deviations> SampledNode::by_rows(
    const std::function<void(const Bounded<double>*, Deviations*, std::span<const SampledRow>)>&
        rule) const {
  if (is_exact()) return {};
  const auto made = View<Deviations>::make(extents());
  std::vector<Layout> layouts{made.layout.outer(is_scan() ? 1 : 0)};
  std::vector<View<Deviations>> deviations;
  for (const Sampled& operand : of) {
    layouts.push_back(operand.exact.layout.outer(1));
    layouts.push_back(deviations.emplace_back(operand.deviations_or_zeros()).layout.outer(1));
  }
  for_each_stretch(layouts, 4 * of.back().exact.length(), [&](const Stretch& stretch) {
    std::vector<SampledRow> rows(of.size());
    for (std::int64_t at = 0; at < stretch.count; ++at) {
      for (std::size_t position = 0; position < of.size(); ++position) {
        const Array<double>& exact = of[position].exact;
        rows[position] = {exact.memory.get() + stretch.at(1 + 2 * position, at), exact.stride(),
                          deviations[position].memory.get() + stretch.at(2 + 2 * position, at),
                          deviations[position].stride(), exact.length()};
      }
      const std::int64_t first = stretch.at(0, at);
      rule(&result[first], &made[first], rows);
      for (std::int64_t out = first; out < first + (is_scan() ? made.length() : 1); ++out) {
        made[out] = settled(result[out], made[out]);
      }
    }
  });
  return made;
}

std::vector<View<Deviations>> sample(const Plan& plan, const Schedule& schedule,
                                     const Leaves& leaves, DType storage,
                                     const BoundOptions& options) {
  return Sampler(plan, schedule, leaves, storage, options).run();
}

}  // namespace kernelgate::reference
