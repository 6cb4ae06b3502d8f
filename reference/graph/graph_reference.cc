#include "reference/graph/graph_reference.h"

#include <omp.h>

#include <mutex>
#include <numeric>

#include "reference/graph/divergence.h"
#include "reference/graph/estimate.h"
#include "reference/interrupted.h"
#include "reference/sampling/sampler.h"

namespace kernelgate::reference {
namespace {

/// Calls visit(index in the region, index in the whole tensor, count) for each block of neighbours.
template <class Visit>
void for_each_block(const Region& region, const Extents& whole, const Visit& visit) {
  std::int64_t run = 1;
  for (std::size_t axis = whole.size(); axis-- > 0;) {
    run *= region.extents[axis];
    if (region.extents[axis] != whole[axis]) break;
  }
  for (std::int64_t first = 0, count = region.elements(); first < count; first += run) {
    const std::int64_t place = region.index_in(whole, first);
    for (std::int64_t done = 0; done < run; done += ExpectedBlock::kMostElements) {
      visit(first + done, place + done, std::min(run - done, ExpectedBlock::kMostElements));
    }
  }
}

std::vector<std::int64_t> every_tile(const Tiling& tiling) {
  std::vector<std::int64_t> all(tiling.count());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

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
        overall_(graph) {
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
    TilingOptions exact{.must_part_rows = is_local()};
    exact.without = start_screens();
    tilings_ = tilings_of(plan_, exact);
    // What one tile may spread then depends on what the others hold.
    if (overall_.inputs.has_any() && is_cut() && !is_local()) {
      Divergence found = overall_;
      for (const Tiling& tiling : tilings_) {
        for_each_tile(tiling, every_tile(tiling), {bounds.front()}, false,
                      [&found](const Tile& tile) { found.add(tile.schedule, tile.evaluation); });
      }
      overall_ = found;
    }
    const auto expect_each = [&](const Tiling& tiling, const std::vector<std::int64_t>& tiles) {
      for_each_tile(tiling, tiles, bounds, is_sampled_, [this](const Tile& tile) { expect(tile); });
      return !tiles.empty();
    };
    for (const Tiling& tiling : tilings_) {
      expect_each(tiling, every_tile(tiling));
    }
    for (const auto& [output, screened] : screened_) {
      while (expect_each(screened.cells, screened.screen->next_cells())) {
      }
    }
  }

 private:
  struct Tile {
    Schedule schedule;
    Divergence divergence;
    Evaluation<Real> evaluation;
    std::vector<View<Deviations>> samples;
  };

  struct Screened {
    Tiling cells;
    std::unique_ptr<Screen> screen;
  };

  /// After so many products its worst case seldom says anything, and it would take a fifth longer.
  bool leaves_strict_out() const {
    constexpr int kManyProducts = 4;
    return plan_.products_in_series >= kManyProducts && storage_ != DType::f64 &&
           !expectations_.is_strict_decisive();
  }
  bool is_local() const { return overall_.inputs.has_any() && graph_.are_tiles_independent; }
  bool is_cut() const {
    return tilings_.size() > 1 || tilings_.front().count() > 1 || !screened_.empty();
  }
  Expected& expected_of(std::size_t output) const {
    return expectations_.output(plan_.graph->outputs[output].name, graph_.member);
  }

  /// Gives every estimate to the screens of the outputs that are worth one, and returns those.
  std::set<std::size_t> start_screens() {
    // Where a tile is how far a NaN excuses a kernel, no cell may take its place.
    if (is_local()) return {};
    std::set<std::size_t> outputs;
    for (Tiling& cells : cells_worth_screening(plan_, expectations_.most_exact_work())) {
      const std::size_t output = cells.outputs.front();
      std::unique_ptr<Screen> screen = expected_of(output).screen(cells);
      if (!screen) continue;
      screened_[output] = {std::move(cells), std::move(screen)};
      outputs.insert(output);
    }
    if (outputs.empty()) return {};
    TilingOptions options{.is_for_estimates = true};
    for (std::size_t output = 0; output < plan_.graph->outputs.size(); ++output) {
      if (!outputs.contains(output)) options.without.insert(output);
    }
    std::mutex mutex;
    for (const Tiling& tiling : tilings_of(plan_, options)) {
      const auto task = [&](std::int64_t index) { screen(tiling.schedule(plan_, index), mutex); };
      for_each_task(tiling.count(), task, fits_each_thread(tiling));
    }
    return outputs;
  }

  /// The mutex guards what is known of the divergence.
  void screen(const Schedule& schedule, std::mutex& mutex) {
    const Estimates estimates = estimate(plan_, schedule, graph_.leaves, storage_);
    for (std::size_t position = 0; position < schedule.outputs.size(); ++position) {
      const auto& [output, region] = schedule.outputs[position];
      const View<double>& all = estimates.outputs[position];
      const std::span values(&all[all.layout.offset], all.length());
      screened_.at(output).screen->add(region, values.data());
      if (!overall_.inputs.has_any()) continue;
      NotFinite found;
      found.add_all(values);
      const std::lock_guard lock(mutex);
      overall_.outputs[output].add_all(found);
      overall_.has_masked = overall_.has_masked || estimates.has_masked;
    }
  }

  /// Whether each thread can take tiles of its own. Otherwise they share out each node of one.
  bool fits_each_thread(const Tiling& tiling) const {
    constexpr double kMostHeldInAll = 1 << 25;
    return tiling.count() > 1 &&
           tiling.schedule(plan_).held * omp_get_max_threads() * (is_sampled_ ? 4 : 1) <=
               kMostHeldInAll;
  }

  std::unique_ptr<Tile> evaluated(Schedule schedule, const std::vector<Bound>& bounds,
                                  bool has_samples) const {
    Divergence divergence = is_local() && is_cut() ? Divergence(graph_, &schedule) : overall_;
    BoundOptions options = options_;
    options.has_nan_input = divergence.inputs.has_nan;
    Evaluation<Real> evaluation = evaluate<Real>(plan_, schedule, graph_.leaves, bounds, options);
    divergence.add(schedule, evaluation);
    std::vector<View<Deviations>> samples;
    if (has_samples) samples = sample(plan_, schedule, graph_.leaves, storage_, options);
    throw_if_stopped();
    return std::make_unique<Tile>(
        Tile{std::move(schedule), divergence, std::move(evaluation), std::move(samples)});
  }

  /// `visit` gets the tiles in order, each batch while the next is evaluated.
  void for_each_tile(const Tiling& tiling, std::span<const std::int64_t> indices,
                     const std::vector<Bound>& bounds, bool has_samples,
                     const std::function<void(const Tile&)>& visit) const {
    constexpr double kSmallTile = 1 << 16;
    constexpr std::size_t kSmallTilesAtOnce = 32;
    const auto tile_at = [&](std::size_t at) {
      return evaluated(tiling.schedule(plan_, indices[at]), bounds, has_samples);
    };
    const std::int64_t results = elements_in(tiling.tile);
    if (results >= kSmallTile * (has_samples ? 1 : 4) || !fits_each_thread(tiling)) {
      for (std::size_t at = 0; at < indices.size(); ++at) {
        visit(*tile_at(at));
      }
      return;
    }
    // Freeing all of a batch at once would hand its pages back to the system.
    std::array<std::array<std::unique_ptr<Tile>, kSmallTilesAtOnce>, 2> batches;
    std::size_t ready = 0;
    for (std::size_t first = 0; first < indices.size() || ready > 0;
         std::swap(batches[0], batches[1])) {
      const std::size_t count = std::min(kSmallTilesAtOnce, indices.size() - first);
      for_each_task(static_cast<std::int64_t>(count) + 1, [&](std::size_t task) {
        for (std::size_t at = 0; task == 0 && at < ready; ++at) {
          visit(*batches[1][at]);
        }
        if (task == 0) return;
        batches[0][task - 1].reset();
        batches[0][task - 1] = tile_at(first + task - 1);
      });
      first += count;
      ready = count;
    }
  }

  void expect(const Tile& tile) const {
    for (std::size_t position = 0; position < tile.schedule.outputs.size(); ++position) {
      const auto& [index, region] = tile.schedule.outputs[position];
      Expected& expected = expected_of(index);
      const auto elements_at = [&](Bound bound) {
        const Array<Real>& values = tile.evaluation.outputs[position].at(bound);
        return &values[values.layout.offset];
      };
      const Bounded<Real>* strict = elements_at(Bound::strict);
      const Bounded<Real>* standard = elements_at(Bound::standard);
      const Bounded<Real>* typical = elements_at(Bound::typical);
      const Deviations* deviations = is_sampled_ ? tile.samples[position].memory.get() : nullptr;
      const bool is_strict_known = !leaves_strict_out();
      const bool are_inputs_finite = !tile.divergence.inputs.has_any();
      const bool may_spread = tile.divergence.may_spread_in(index);
      const auto expectation_at = [&](std::int64_t at) {
        // A graph does not give the size of its terms, but its error is a few roundings of that.
        constexpr Magnitude<Real> kSizePerError = 0x1p8;
        const Bounded<Real>& x = standard[at];
        // Without its bound, only the exact result is known to meet `strict`.
        const Magnitude<Real> at_strict = is_strict_known ? strict[at].error() : 0;
        return Expectation<Magnitude<Real>>{
            .value = x.near(),
            .strict = {strict_rule(strict[at], at_strict, graph_.edges), at_strict},
            .standard = {standard_rule(x, are_inputs_finite), x.error()},
            .typical = typical[at].error(),
            .magnitude = x.error() * kSizePerError,
            .may_spread = may_spread,
            .deviations = is_sampled_ ? deviations + at : nullptr};
      };
      const auto add_block = [&](std::int64_t first, std::int64_t place, std::int64_t count) {
        std::array<std::int64_t, ExpectedBlock::kMostElements> is_left;
        std::fill_n(is_left.begin(), count, 1);
        if constexpr (std::is_same_v<Real, double>) {
          if (is_strict_known && !is_sampled_) {
            expected.skim({place, count, strict + first, standard + first, typical + first},
                          is_left.data());
          }
        }
        for (std::int64_t at = 0; at < count; ++at) {
          if (is_left[at] != 0) expected.add(place + at, expectation_at(first + at));
        }
      };
      for_each_block(region, plan_.steps[plan_.graph->outputs[index].node].extents, add_block);
    }
  }

  const CallGraph& graph_;
  const Plan& plan_;
  Expectations& expectations_;
  DType storage_;
  bool is_sampled_;
  BoundOptions options_;
  Divergence overall_;
  /// Those of the outputs that are not screened.
  std::vector<Tiling> tilings_;
  std::map<std::size_t, Screened> screened_;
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
