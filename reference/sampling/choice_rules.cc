// The sample rules of step functions and of choices. A choice is *open* if its other side is within
// reach. So few runs would often miss that side, and a sound kernel that takes it would then fail,
// so some runs are made to take it.
#include "reference/rules/bits.h"
#include "reference/sampling/sample_rules.h"
#include "reference/sampling/sampled_node.h"

namespace kernelgate::reference::sampled {
namespace {

/// `deviations`, with `value` in the runs whose bits are set.
Deviations in_runs(std::uint32_t runs, double value, Deviations deviations) {
  for (; runs != 0; runs &= runs - 1) {
    deviations[std::countr_zero(runs)] = static_cast<float>(value);
  }
  return deviations;
}

/// How far a step function that never falls, or never rises, moves in each run.
template <class Take>
Deviations stepped(const Take& take, const SampledElement& x, const Noise& noise) {
  const double reach = x.reach();
  if (reach == 0 || !std::isfinite(x.value)) return {};
  if (!std::isfinite(reach)) return Deviations::unknown();
  const double value = take(x.value);
  const double up = take(x.value + reach) - value;
  const double down = take(x.value - reach) - value;
  if (up == 0 && down == 0) return {};
  Deviations made;
  std::ranges::transform(x.deviations.runs, made.runs.begin(),
                         [&](float by) { return static_cast<float>(take(x.value + by) - value); });
  constexpr int kEnoughRuns = 4;
  if (Deviations::kRuns - std::ranges::count(made.runs, 0.0F) >= kEnoughRuns) return made;
  return in_runs(noise.some_runs(reach), std::abs(up) > std::abs(down) ? up : down, made);
}

template <class Take>
View<Deviations> map_stepped(const SampledNode& node, const Take& take) {
  return node.map<1>(
      [&](const auto& /*result*/, SampledElement x) { return stepped(take, x, node.noise); });
}

template <class Holds>
View<Deviations> map_ordered(const SampledNode& node, const Holds& holds) {
  return node.map<2>([&](const auto& /*result*/, SampledElement a, SampledElement b) {
    const Deviations apart = a.deviations - b.deviations;
    return stepped([&](double gap) { return holds(gap, 0.0) ? 1.0 : 0.0; },
                   {a.value - b.value, apart}, node.noise);
  });
}

Deviations of_maximum(const SampledElement& a, const SampledElement& b, const SampledNode& node) {
  const SampledElement& high = a.value >= b.value ? a : b;
  const SampledElement& low = a.value >= b.value ? b : a;
  if (low.is_masked()) return high.deviations;
  const double reach = low.reach();
  if (!std::isfinite(reach)) return Deviations::unknown();
  const auto gap = static_cast<float>(high.value - low.value);
  const Deviations made = Deviations::from([&](int run) {
    const float rival = low.deviations[run] - gap;
    return rival > high.deviations[run] ? rival : high.deviations[run];
  });
  // The higher one's own deviations cover the other's tail, unless it has few, as a ReLU's zero.
  // An integer has no tail.
  if (gap >= reach || !is_float(node.node.dtype) || high.reach() >= kShareOfTail * reach)
    return made;
  return made + in_runs(node.noise.some_runs(reach), kShareOfTail * (reach - gap), {});
}

}  // namespace

View<Deviations> floor(SampledNode& node) {
  return map_stepped(node, [](double x) { return std::floor(x); });
}

View<Deviations> nearest(SampledNode& node) {
  return map_stepped(node, [](double x) { return std::nearbyint(x); });
}

View<Deviations> narrowed(SampledNode& node) {
  if (is_float(node.node.dtype)) {
    const Format<double>& format = format_of<double>(node.node.dtype);
    return map_stepped(node, [&format](double x) { return format.round(x); });
  }
  if (is_float(node.operand(0).dtype))
    return map_stepped(node, [](double x) { return std::trunc(x); });
  return same(node);
}

View<Deviations> bits(SampledNode& node) {
  return map_stepped(node, [&node](double x) { return bit_pattern(x, node.node.dtype); });
}

View<Deviations> from_bits(SampledNode& node) {
  return map_stepped(node, [&node](double x) { return value_of_pattern(x, node.node.dtype); });
}

View<Deviations> less(SampledNode& node) {
  return map_ordered(node, std::less());
}

View<Deviations> less_equal(SampledNode& node) {
  return map_ordered(node, std::less_equal());
}

View<Deviations> equal(SampledNode& node) {
  return node.map<2>([&](const auto& result, SampledElement a, SampledElement b) {
    const double gap = a.value - b.value;
    if (!std::isfinite(gap)) return Deviations{};
    const Deviations apart = a.deviations - b.deviations;
    const double reach = kReach * apart.root_mean_square();
    if (!std::isfinite(reach)) return Deviations::unknown();
    const Deviations made = Deviations::from(
        [&](int run) { return (apart[run] == static_cast<float>(-gap) ? 1 : 0) - result.value; });
    const bool may_tie = gap != 0 && std::abs(gap) <= reach && made.sum_of_squares() == 0;
    return may_tie ? in_runs(node.noise.some_runs(reach), 1, made) : made;
  });
}

View<Deviations> bit_and(SampledNode& node) {
  return node.map<2>([](const auto& result, SampledElement a, SampledElement b) {
    if (!(std::abs(a.value) + a.reach() + std::abs(b.value) + b.reach() + result.error() < 0x1p53))
      return Deviations::unknown();
    return Deviations::from([&](int run) {
      const auto bits =
          static_cast<std::int64_t>(a.in_run(run)) & static_cast<std::int64_t>(b.in_run(run));
      return static_cast<double>(bits) - result.value;
    });
  });
}

View<Deviations> where(SampledNode& node) {
  return node.map<3>(
      [](const auto& result, SampledElement condition, SampledElement yes, SampledElement no) {
        const double reach = condition.reach();
        if (reach == 0) return condition.value != 0 ? yes.deviations : no.deviations;
        if (!std::isfinite(reach)) return Deviations::unknown();
        return Deviations::from([&](int run) {
          const SampledElement& chosen = condition.in_run(run) != 0 ? yes : no;
          return chosen.value - result.value + chosen.deviations[run];
        });
      });
}

View<Deviations> maximum(SampledNode& node) {
  return node.map<2>([&](const auto& /*result*/, SampledElement a, SampledElement b) {
    return of_maximum(a, b, node);
  });
}

View<Deviations> max(SampledNode& node) {
  return node.by_rows([&](const Bounded<double>* /*exact*/, Deviations* out, auto rows) {
    double so_far = rows[0][0].value;
    *out = rows[0][0].deviations;
    for (std::int64_t index = 1; index < rows[0].length; ++index) {
      const Deviations next = of_maximum({so_far, *out}, rows[0][index], node);
      so_far = std::max(so_far, rows[0][index].value);
      if (node.is_scan()) ++out;
      *out = next;
    }
  });
}

View<Deviations> argmax(SampledNode& node) {
  return node.by_rows([&](const Bounded<double>* exact, Deviations* out, auto rows) {
    const SampledElement best = rows[0][static_cast<std::int64_t>(exact->value)];
    Deviations lead{};
    *out = {};
    for (std::int64_t index = 0; index < rows[0].length; ++index) {
      const SampledElement rival = rows[0][index];
      if (rival.is_masked()) continue;
      const Deviations apart = rival.deviations - best.deviations;
      const double gap = best.value - rival.value;
      const double reach = kReach * apart.root_mean_square();
      if (!std::isfinite(reach)) {
        *out = Deviations::unknown();
        return;
      }
      if (reach <= gap) continue;
      const Deviations stretched = in_runs(node.noise.some_runs(reach), reach, apart);
      for (int run = 0; run < Deviations::kRuns; ++run) {
        if (stretched[run] - gap <= lead[run]) continue;
        lead[run] = static_cast<float>(stretched[run] - gap);
        (*out)[run] = static_cast<float>(static_cast<double>(index) - exact->value);
      }
    }
  });
}

}  // namespace kernelgate::reference::sampled
