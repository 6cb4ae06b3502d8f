// The sample rules of views, gathers, scatters and sorts. Each run follows its own indices.
#include "reference/rules/ordering.h"
#include "reference/sampling/sample_rules.h"
#include "reference/sampling/sampled_node.h"

namespace kernelgate::reference::sampled {
namespace {

template <class Move>
View<Deviations> moved(SampledNode& node, const Move& move) {
  if (std::ranges::none_of(node.of, &Sampled::deviates)) return {};
  Moves<Deviations> moves{node.plan.steps[node.index], node.part, {}};
  std::ranges::transform(node.of, std::back_inserter(moves.of), &Sampled::deviations_or_zeros);
  return std::invoke(move, moves);
}

/// Whether it is a position in a row of this length, in every run.
bool is_position(const SampledElement& index, std::int64_t length) {
  return std::ranges::all_of(index.deviations.runs, [&](float by) {
    return index.value + by >= 0 && index.value + by < static_cast<double>(length);
  });
}

std::int64_t position_in(const SampledElement& index, int run) {
  return static_cast<std::int64_t>(index.in_run(run));
}

/// Each element starts as the first operand's. combine(so far, value) then puts each value there.
template <class Combine>
View<Deviations> scattered_with(const SampledNode& node, const Combine& combine) {
  return node.by_rows([&](const Bounded<double>* exact, Deviations* out, auto rows) {
    const SampledRow& base = rows[0];
    std::vector<std::array<double, Deviations::kRuns>> values(base.length);
    for (std::int64_t at = 0; at < base.length; ++at) {
      for (int run = 0; run < Deviations::kRuns; ++run) {
        values[at][run] = base[at].in_run(run);
      }
    }
    for (std::int64_t at = 0; at < rows[1].length; ++at) {
      if (!is_position(rows[1][at], base.length)) {
        std::fill_n(out, base.length, Deviations::unknown());
        return;
      }
      for (int run = 0; run < Deviations::kRuns; ++run) {
        double& value = values[position_in(rows[1][at], run)][run];
        value = combine(value, rows[2][at].in_run(run));
      }
    }
    for (std::int64_t at = 0; at < base.length; ++at) {
      out[at] = Deviations::from([&](int run) { return values[at][run] - exact[at].value; }) +
                node.own_error(exact[at]);
    }
  });
}

/// An element that may change places with a near one gets their distance as noise. Where it may
/// with a far one, nothing is known.
View<Deviations> reordered_with(const SampledNode& node, Reorder direction) {
  constexpr double kNear = 4;
  const bool are_ties_open = node.plan.steps[node.index].from.parameters[0] != 0;
  return node.by_rows([&](const Bounded<double>* /*exact*/, Deviations* out, auto rows) {
    std::vector<Interval> keys(rows[1].length);
    std::vector<Interval> values(rows[0].length);
    for (std::int64_t at = 0; at < rows[0].length; ++at) {
      keys[at] = {rows[1][at].value, rows[1][at].is_masked() ? 0 : rows[1][at].reach()};
      values[at] = {rows[0][at].value, 0};
    }
    for (const auto& [from, to, spread] : Ordering(keys, are_ties_open).moves(values, direction)) {
      const SampledElement moved = rows[0][from];
      out[to] = moved.deviations;
      if (!(spread > 0)) continue;
      const auto distance = static_cast<double>(spread);
      out[to] += distance <= kNear * moved.reach() ? node.noise.of(moved.value, distance)
                                                   : Deviations::unknown();
    }
  });
}

}  // namespace

View<Deviations> reshape(SampledNode& node) {
  return moved(node, &Moves<Deviations>::reshape);
}

View<Deviations> permute(SampledNode& node) {
  return moved(node, &Moves<Deviations>::permute);
}

View<Deviations> expand(SampledNode& node) {
  return moved(node, &Moves<Deviations>::expand);
}

View<Deviations> strided(SampledNode& node) {
  return moved(node, &Moves<Deviations>::strided);
}

View<Deviations> concat(SampledNode& node) {
  return moved(node, &Moves<Deviations>::concat);
}

View<Deviations> gather(SampledNode& node) {
  return node.by_rows([](const Bounded<double>* exact, Deviations* out, auto rows) {
    for (std::int64_t at = 0; at < rows[1].length; ++at) {
      const SampledElement index = rows[1][at];
      const auto in_run = [&](int run) {
        const SampledElement taken = rows[0][position_in(index, run)];
        return taken.value - exact[at].value + taken.deviations[run];
      };
      out[at] =
          is_position(index, rows[0].length) ? Deviations::from(in_run) : Deviations::unknown();
    }
  });
}

View<Deviations> scatter(SampledNode& node) {
  return scattered_with(node, [](double /*before*/, double value) { return value; });
}

View<Deviations> scatter_add(SampledNode& node) {
  return scattered_with(node, std::plus());
}

View<Deviations> sort_by(SampledNode& node) {
  return reordered_with(node, Reorder::sort);
}

View<Deviations> unsort_by(SampledNode& node) {
  return reordered_with(node, Reorder::unsort);
}

}  // namespace kernelgate::reference::sampled
