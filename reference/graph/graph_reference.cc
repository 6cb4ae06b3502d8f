#include "reference/graph/graph_reference.h"

#include <set>

#include "reference/interrupted.h"
#include "reference/numbers/elements.h"
#include "reference/sampling/sampler.h"

namespace kernelgate::reference {
namespace {

/// Whether some values hold a NaN, or an infinity.
struct NotFinite {
  template <class Number>
  void add(Number value) {
    if (std::isfinite(value)) return;
    has_nan = has_nan || std::isnan(value);
    has_infinity = has_infinity || std::isinf(value);
  }
  bool has_any() const { return has_nan || has_infinity; }

  bool has_nan = false;
  bool has_infinity = false;
};

/// Calls visit(index in the region, index in the whole tensor) for each element, in order.
template <class Visit>
void for_each_index(const Region& region, const Extents& whole, const Visit& visit) {
  std::int64_t run = 1;
  for (std::size_t axis = whole.size(); axis-- > 0;) {
    run *= region.extents[axis];
    if (region.extents[axis] != whole[axis]) break;
  }
  for (std::int64_t first = 0, count = region.elements(); first < count; first += run) {
    const std::int64_t place = region.index_in(whole, first);
    for (std::int64_t index = 0; index < run; ++index) {
      visit(first + index, place + index);
    }
  }
}

/// What is not finite in the inputs, and what the reference makes of it.
struct Divergence {
  /// Reads the parts of the inputs that `schedule` does, or without one all of them.
  explicit Divergence(const CallGraph& graph, const Schedule* schedule = nullptr)
      : outputs(graph.plan->graph->outputs.size()) {
    std::set<std::string_view> scanned;
    for (std::size_t index = 0; index < graph.plan->steps.size(); ++index) {
      const Node& node = graph.plan->graph->nodes[index];
      if (!node.is("input") || (schedule != nullptr && !schedule->steps[index])) continue;
      if (schedule == nullptr && !scanned.insert(node.name).second) continue;
      const Tensor& tensor = graph.leaves(node);
      const Extents& whole = graph.plan->steps[index].extents;
      // The evaluation refuses a tensor of another shape.
      if (tensor.elements() != elements_in(whole)) continue;
      const ElementReader reader(tensor);
      for_each_index(schedule != nullptr ? schedule->steps[index]->region : Region::all_of(whole),
                     whole, [&](std::int64_t /*local*/, std::int64_t place) {
                       inputs.add(reader.at<double>(place));
                     });
    }
  }

  template <class Real>
  void add(const Schedule& schedule, const Evaluation<Real>& evaluation) {
    has_masked = has_masked || evaluation.has_masked;
    for (std::size_t output = 0; output < schedule.outputs.size() && inputs.has_any(); ++output) {
      const Array<Real>& values = evaluation.outputs[output].at(Bound::standard);
      for (const Bounded<Real>& x : std::span(&values[values.layout.offset], values.length())) {
        outputs[schedule.outputs[output].output].add(x.near());
      }
    }
  }

  /// Whether a kernel may spread what is not finite in the inputs further than the reference does.
  /// It may only where the reference shows the divergence too.
  bool may_spread_in(std::size_t output) const {
    if (inputs.has_nan && std::ranges::any_of(outputs, &NotFinite::has_nan)) return true;
    // An infinity may be a mask, as in log_softmax, and is then no divergence.
    return outputs[output].has_nan || (outputs[output].has_infinity && !has_masked);
  }

  NotFinite inputs;
  std::vector<NotFinite> outputs;
  bool has_masked = false;
};

template <class Number>
Rule rule_for(Number error) {
  if (std::isinf(error)) return Rule::unknown;
  return error == 0 ? Rule::exact : Rule::within_limit;
}

template <class Real>
Rule standard_rule(const Bounded<Real>& x, bool are_inputs_finite) {
  if (x.is_kept_nan()) return Rule::not_finite;
  const Rule usual = rule_for(x.error());
  if (usual == Rule::unknown || !x.is_at_edge()) return usual;
  if (x.is_finite()) return Rule::advisory;
  return are_inputs_finite && std::isinf(x.near()) ? Rule::not_finite : Rule::advisory_not_finite;
}

template <class Real>
Rule strict_rule(const Bounded<Real>& x, Magnitude<Real> error, Edges edges) {
  const Rule usual = rule_for(error);
  const bool is_excused = edges == Edges::advisory && x.passes_edge();
  return is_excused && usual != Rule::unknown ? Rule::advisory : usual;
}

/// One graph's expectations, a tile at a time.
template <class Real>
class TiledRun {
 public:
  TiledRun(const CallGraph& graph, DType storage, Expectations& expectations)
      : graph_(graph),
        plan_(*graph.plan),
        expectations_(expectations),
        storage_(storage),
        is_sampled_(can_sample(plan_, storage, graph.allow) && !expectations.is_data_patterned()),
        options_{.compute = compute_type(storage), .storage = storage, .allow = graph.allow},
        overall_(graph),
        tilings_(tilings_of(plan_, is_local())) {
    if (expectations.has_views() && size_of(storage) == 2) options_.product_before_bias = storage;
  }

  void run() {
    const bool has_standard = expectations_.needs_standard();
    std::vector<Bound> bounds;
    if (!has_standard || (expectations_.needs_strict() && !leaves_strict_out()))
      bounds.push_back(Bound::strict);
    if (has_standard) bounds.push_back(Bound::standard);
    if (has_standard && expectations_.is_data_random() && !is_sampled_)
      bounds.push_back(Bound::typical);
    // What one tile may spread then depends on what the others hold.
    if (overall_.inputs.has_any() && is_cut() && !is_local()) {
      for_each_tile({bounds.front()},
                    [this](const Tile& tile) { overall_.add(tile.schedule, tile.evaluation); });
    }
    for_each_tile(bounds, [this](const Tile& tile) { expect(tile); });
  }

 private:
  struct Tile {
    Schedule schedule;
    Divergence divergence;
    Evaluation<Real> evaluation;
  };

  /// After so many products its worst case seldom says anything, and it would take a fifth longer.
  bool leaves_strict_out() const {
    constexpr int kManyProducts = 4;
    return plan_.products_in_series >= kManyProducts && storage_ != DType::f64 &&
           !expectations_.is_strict_decisive();
  }
  bool is_local() const { return overall_.inputs.has_any() && graph_.are_tiles_independent; }
  bool is_cut() const { return tilings_.size() > 1 || tilings_.front().count() > 1; }

  std::unique_ptr<Tile> evaluated(Schedule schedule, const std::vector<Bound>& bounds) const {
    Divergence divergence = is_local() && is_cut() ? Divergence(graph_, &schedule) : overall_;
    BoundOptions options = options_;
    options.has_nan_input = divergence.inputs.has_nan;
    Evaluation<Real> evaluation = evaluate<Real>(plan_, schedule, graph_.leaves, bounds, options);
    divergence.add(schedule, evaluation);
    return std::make_unique<Tile>(Tile{std::move(schedule), divergence, std::move(evaluation)});
  }

  /// Threads share out small tiles, and each node of a large one. `visit` gets them in order.
  void for_each_tile(const std::vector<Bound>& bounds,
                     const std::function<void(const Tile&)>& visit) const {
    constexpr double kSmallTile = 1 << 16;
    constexpr std::int64_t kSmallTilesAtOnce = 32;
    for (const Tiling& tiling : tilings_) {
      const bool is_small = tiling.count() > 1 && tiling.schedule(plan_).largest < kSmallTile;
      const std::int64_t at_once = is_small ? kSmallTilesAtOnce : 1;
      // Freeing all of them at once would hand their pages back to the system.
      std::vector<std::unique_ptr<Tile>> tiles;
      for (std::int64_t first = 0; first < tiling.count(); first += at_once) {
        tiles.resize(std::min(at_once, tiling.count() - first));
        for_each_task(std::ssize(tiles), [&](std::int64_t index) {
          tiles[index].reset();
          tiles[index] = evaluated(tiling.schedule(plan_, first + index), bounds);
        });
        for (const std::unique_ptr<Tile>& tile : tiles) {
          visit(*tile);
        }
      }
    }
  }

  void expect(const Tile& tile) const {
    BoundOptions options = options_;
    options.has_nan_input = tile.divergence.inputs.has_nan;
    const std::vector<View<Deviations>> samples =
        is_sampled_ ? sample(plan_, tile.schedule, graph_.leaves, storage_, options)
                    : std::vector<View<Deviations>>();
    throw_if_stopped();
    for (std::size_t position = 0; position < tile.schedule.outputs.size(); ++position) {
      const auto& [index, region] = tile.schedule.outputs[position];
      const GraphOutput& output = plan_.graph->outputs[index];
      Expected& expected = expectations_.output(output.name, graph_.member);
      const auto elements_at = [&](Bound bound) {
        const Array<Real>& values = tile.evaluation.outputs[position].at(bound);
        return &values[values.layout.offset];
      };
      const Bounded<Real>* strict = elements_at(Bound::strict);
      const Bounded<Real>* standard = elements_at(Bound::standard);
      const Bounded<Real>* typical = elements_at(Bound::typical);
      const Deviations* deviations = is_sampled_ ? samples[position].memory.get() : nullptr;
      const bool is_strict_known = !leaves_strict_out();
      const bool are_inputs_finite = !tile.divergence.inputs.has_any();
      const bool may_spread = tile.divergence.may_spread_in(index);
      for_each_index(
          region, plan_.steps[output.node].extents, [&](std::int64_t at, std::int64_t place) {
            // A graph does not give the size of its terms, but its error is a few roundings of
            // that.
            constexpr Magnitude<Real> kSizePerError = 0x1p8;
            const Bounded<Real>& x = standard[at];
            // Without its bound, only the exact result is known to meet `strict`.
            const Magnitude<Real> at_strict = is_strict_known ? strict[at].error() : 0;
            expected.add(
                place, Expectation<Magnitude<Real>>{
                           .value = x.near(),
                           .strict = {strict_rule(strict[at], at_strict, graph_.edges), at_strict},
                           .standard = {standard_rule(x, are_inputs_finite), x.error()},
                           .typical = typical[at].error(),
                           .magnitude = x.error() * kSizePerError,
                           .may_spread = may_spread,
                           .deviations = is_sampled_ ? deviations + at : nullptr});
          });
    }
  }

  const CallGraph& graph_;
  const Plan& plan_;
  Expectations& expectations_;
  DType storage_;
  bool is_sampled_;
  BoundOptions options_;
  Divergence overall_;
  std::vector<Tiling> tilings_;
};

template <class Real>
Formula graph_formula(const GraphsOfCall& graphs) {
  return [graphs](const Call& call, Expectations& expectations) {
    graphs(call, [&](const CallGraph& graph) {
      TiledRun<Real>(graph, call.dtype(), expectations).run();
    });
  };
}

template <class Real>
double first_error(const CallGraph& graph, const Schedule& schedule, Bound bound,
                   const BoundOptions& options) {
  const Array<Real> values =
      evaluate<Real>(*graph.plan, schedule, graph.leaves, {bound}, options).outputs[0].at(bound);
  return static_cast<double>(values[values.layout.offset].error());
}

}  // namespace

Reference graph_reference(const GraphsOfCall& graphs) {
  return {.instances = {graph_formula<Precise>(graphs), graph_formula<Extended>(graphs),
                        graph_formula<double>(graphs)},
          .is_graph = true};
}

void expect_in_double(const CallGraph& graph, DType storage, Expectations& expectations) {
  TiledRun<double>(graph, storage, expectations).run();
}

double bytes_to_evaluate(const Plan& plan, DType storage) {
  // A sweep asks for thousands of small cases, whose tiles are not worth working out.
  constexpr double kFewElements = 1 << 22;
  double most = 3 * std::min(plan.live_elements, kFewElements);
  for (const Tiling& tiling :
       plan.live_elements > kFewElements ? tilings_of(plan) : std::vector<Tiling>()) {
    const Schedule schedule = tiling.schedule(plan);
    double elements = schedule.held;
    for (const OutputRegion& output : schedule.outputs) {
      elements += 2 * static_cast<double>(output.region.elements());
    }
    most = std::max(most, elements);
  }
  if (can_sample(plan, storage)) return most * (sizeof(Bounded<double>) + sizeof(Deviations));
  return most * (storage == DType::f64 ? sizeof(Bounded<Extended>) : sizeof(Bounded<double>));
}

std::vector<std::pair<std::string, double>> errors_by_step(const CallGraph& graph, DType storage,
                                                           Bound bound, std::size_t output,
                                                           const Extents& element) {
  const Plan& plan = *graph.plan;
  const Schedule schedule(plan, {{output, {element, Extents(element.size(), 1)}}});
  std::set<std::string> steps;
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const Node& node = plan.graph->nodes[index];
    const Traits& traits = node.primitive->traits;
    if (schedule.steps[index] && !node.operands.empty() && (!traits.copies || traits.converts))
      steps.insert(node.origin);
  }
  const auto error_with = storage == DType::f64 ? first_error<Extended> : first_error<double>;
  std::vector<std::pair<std::string, double>> errors;
  for (const std::string& step : steps) {
    const double error = error_with(graph, schedule, bound,
                                    {.compute = compute_type(storage),
                                     .storage = storage,
                                     .allow = graph.allow,
                                     .only_origin = step});
    if (error > 0) errors.emplace_back(step, error);
  }
  return errors;
}

}  // namespace kernelgate::reference
