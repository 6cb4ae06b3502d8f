#include "reference/graph/evaluate.h"

#include "reference/interrupted.h"
#include "reference/rules/node_rules.h"

namespace kernelgate::reference {
namespace {

template <class Real>
class Evaluator {
 public:
  Evaluator(const Plan& plan, const Schedule& schedule, const Leaves& leaves,
            const std::vector<Bound>& bounds, const BoundOptions& options)
      : plan_(plan),
        schedule_(schedule),
        leaves_(leaves),
        bounds_(bounds),
        options_(options),
        values_(plan.steps.size()) {}

  Evaluation<Real> run() {
    for (std::size_t index = 0; index < values_.size(); ++index) {
      const Node& node = plan_.graph->nodes[index];
      try {
        if (schedule_.steps[index]) compute(index);
      } catch (const Error& error) {
        throw Error(node.origin + ": " + error.what());
      }
      for (const std::size_t operand : node.operands) {
        if (plan_.steps[operand].last_use == index) values_[operand] = {};
      }
    }
    Evaluation<Real> evaluation{.has_zero_mean_sum = seen_.has_zero_mean,
                                .has_masked = seen_.has_masked};
    for (const auto& [output, region] : schedule_.outputs) {
      AtEachBound<Real>& result = evaluation.outputs.emplace_back();
      for (const Bound bound : bounds_) {
        if (bound == Bound::typical && !seen_.has_zero_mean) continue;
        result[bound] = reshaped(part_of(plan_.graph->outputs[output].node, region, bound),
                                 {region.elements()});
      }
    }
    return evaluation;
  }

 private:
  using Number = Magnitude<Real>;

  Array<Real> part_of(std::size_t node, const Region& region, Bound bound) const {
    return cropped(values_[node].at(bound), schedule_, node, region);
  }

  /// Whether the bound before this one can stand in for it. That is so for `typical` up to the
  /// first sum of mean zero, and for `standard` in integers, such as a mask, that no float has gone
  /// into.
  bool is_like_earlier(std::size_t index, Bound bound) const {
    const Node& node = plan_.graph->nodes[index];
    const auto differs = [&](std::size_t operand) { return values_[operand].has(bound); };
    return bound != bounds_.front() && std::ranges::none_of(node.operands, differs) &&
           (bound == Bound::typical ? !seen_.typical_differs : !is_float(node.dtype));
  }

  void compute(std::size_t index) {
    const Node& node = plan_.graph->nodes[index];
    const Plan::Step& step = plan_.steps[index];
    const Schedule::Step& part = *schedule_.steps[index];
    const bool errs = !options_.only_origin || node.origin == *options_.only_origin;
    const Array<Real>* known = nullptr;
    seen_.typical_differs = false;
    for (const Bound bound : bounds_) {
      if (is_like_earlier(index, bound)) continue;
      std::vector<Array<Real>> operands(node.operands.size());
      for (std::size_t operand = 0; operand < operands.size(); ++operand) {
        operands[operand] = part_of(node.operands[operand], part.needs[operand], bound);
      }
      for (const std::size_t operand : node.operands) {
        // The result can then overwrite it. An earlier bound's may yet stand in for a later one.
        if (plan_.steps[operand].last_use == index && bound == bounds_.back())
          values_[operand] = {};
      }
      if (errs) round_before_bias(node, bound, operands);
      auto model = errs ? error_model<Number>(node, bound, options_) : ErrorModel<Number>();
      model.may_be_running_mean = step.is_sum_of_mean && model.allows_plain_sums();
      model.highest *= step.later_scale;
      NodeRules<Real> rules{
          {step, part, std::move(operands)}, plan_, node, leaves_, {{model}}, known, seen_};
      known = &(values_[index][bound] = node.primitive->rule.template in<Real>()(rules));
      throw_if_stopped();
    }
  }

  /// Lets the operand of an addition be rounded, if the other is the bias of a matrix product.
  void round_before_bias(const Node& node, Bound bound, std::vector<Array<Real>>& operands) const {
    if (!options_.product_before_bias || !node.is("add")) return;
    const DType storage = *options_.product_before_bias;
    const Arithmetic<Real> rules{error_model<Number>(
        {.primitive = primitive_named("store"), .dtype = storage}, bound, options_)};
    const auto rounded = [&](const Bounded<Real>& x) {
      return rules.may_round(x, format_of<Number>(storage));
    };
    for (std::size_t side = 0; side < 2; ++side) {
      if (plan_.graph->nodes[node.operands[1 - side]].is("addend"))
        operands[side] = map(operands[side].layout.extents, rounded, operands[side]);
    }
  }

  const Plan& plan_;
  const Schedule& schedule_;
  const Leaves& leaves_;
  const std::vector<Bound>& bounds_;
  const BoundOptions& options_;
  std::vector<AtEachBound<Real>> values_;
  Observations seen_;
};

}  // namespace

template <class Real>
Evaluation<Real> evaluate(const Plan& plan, const Schedule& schedule, const Leaves& leaves,
                          const std::vector<Bound>& bounds, const BoundOptions& options) {
  // A region that could not be cut smaller takes its bounds in turn, in a third of the memory.
  constexpr double kMostHeldAtEachBound = 1 << 22;
  if (schedule.held <= kMostHeldAtEachBound)
    return Evaluator<Real>(plan, schedule, leaves, bounds, options).run();
  Evaluation<Real> all{.outputs = std::vector<AtEachBound<Real>>(schedule.outputs.size())};
  for (const Bound bound : bounds) {
    if (bound == Bound::typical && !all.has_zero_mean_sum) continue;
    Evaluation<Real> next = Evaluator<Real>(plan, schedule, leaves, {bound}, options).run();
    for (std::size_t output = 0; output < all.outputs.size(); ++output) {
      all.outputs[output][bound] = next.outputs[output][bound];
    }
    all = {std::move(all.outputs), next.has_zero_mean_sum, next.has_masked};
  }
  return all;
}

template Evaluation<Precise> evaluate(const Plan&, const Schedule&, const Leaves&,
                                      const std::vector<Bound>&, const BoundOptions&);
template Evaluation<Extended> evaluate(const Plan&, const Schedule&, const Leaves&,
                                       const std::vector<Bound>&, const BoundOptions&);
template Evaluation<double> evaluate(const Plan&, const Schedule&, const Leaves&,
                                     const std::vector<Bound>&, const BoundOptions&);

}  // namespace kernelgate::reference
