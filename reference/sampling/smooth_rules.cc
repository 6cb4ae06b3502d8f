// The sample rules of arithmetic, roundings and functions.
#include "reference/sampling/sample_rules.h"
#include "reference/sampling/sampled_node.h"

namespace kernelgate::reference::sampled {
namespace {

/// The rounding of a matrix product before its bias is added. Many frameworks have one.
Deviations before_bias(const SampledNode& node, double product) {
  return Noise(node.index, 1)
      .of(product, format_of<double>(node.storage).unit_roundoff * std::abs(product));
}

/// In the gradient of attention, the tracer rounds Vᵀ·1 twice, in place of the roundings of the
/// weights and of the output. The output is a weighted mean of a row of Vᵀ, so the second rounding
/// is the same all along that row.
bool stands_for_a_mean(const SampledNode& node) {
  const std::vector<Node>& nodes = node.plan.graph->nodes;
  const Node* rounding = &node.node;
  for (int count = 0; count < 2; ++count) {
    if (!rounding->is("store")) return false;
    const Node& product = nodes[rounding->operands[0]];
    if (!product.is("multiply") || node.plan.steps[product.operands[1]].constant != 1) return false;
    rounding = &nodes[product.operands[0]];
  }
  return !node.extents().empty();
}

/// Errors that two operands share would cancel in a difference or a quotient. A kernel may compute
/// one of them again in another way, as a flash kernel's gradient does, and then those of its
/// compute type do not. `a` and `b` are the sums of the squares that each operand adds to the
/// result.
Deviations uncancelled(const SampledNode& node, double a, double b) {
  // A product's errors in the compute type are about so many roundings.
  constexpr double kRoundings = 64;
  const double share = kRoundings * format_of<double>(DType::f32).unit_roundoff /
                       format_of<double>(node.storage).unit_roundoff;
  const double most = std::min(share, 1.0) * std::sqrt(3 * std::min(a, b) / Deviations::kRuns);
  // Saturated results are equal although their errors are not, so they cannot be the key.
  return Noise(node.index, 1).of(most, most);
}

/// How far at(x) moves in each run. A function that bends within x's reach has a long tail, which
/// so few runs would miss. So some runs get a share of what the bend adds at that reach.
template <class At>
Deviations through(const At& at, double value, const SampledElement& x, bool is_never_negative,
                   const Noise& noise) {
  const double reach = x.reach();
  if (reach == 0) return {};
  if (!std::isfinite(reach)) return Deviations::unknown();
  const auto moved = [&](double by) {
    const bool nears_zero = is_never_negative && by < -x.value / 2;
    return at(nears_zero ? x.value * x.value / (-4 * by) : x.value + by) - value;
  };
  const double up = moved(reach);
  const double down = moved(-reach);
  const double bend = up + down;
  if (reach < 0.5 && 4 * std::abs(bend) <= std::abs(up - down)) {
    const Deviations share =
        Deviations::from([&, per = 1 / reach](int run) { return x.deviations[run] * per; });
    return share * ((up - down) / 2) + share * share * (bend / 2);
  }
  // Where noise throws a function from one end to the other, the runs part ways, as a chaotic
  // recurrence's do. Their spread then says nothing of how far a kernel may stray.
  constexpr double kWidthOfABend = 3;
  if (!is_never_negative && reach > kWidthOfABend && std::max(std::abs(up), std::abs(down)) > 0.1)
    return Deviations::unknown();
  const std::uint32_t chosen = noise.some_runs(reach);
  Deviations made;
  for (int run = 0; run < Deviations::kRuns; ++run) {
    const double tail = (chosen >> run & 1) != 0 ? kShareOfTail * bend : 0;
    made[run] = static_cast<float>(moved(x.deviations[run]) + tail);
  }
  return made;
}

/// An approximation errs the same way on near arguments, so its elements share a part of the error.
Deviations approximation_error(const SampledNode& node, const Bounded<double>& result) {
  return node.own_error(result) + node.noise.shared() * std::copysign(result.error(), result.value);
}

}  // namespace

View<Deviations> source(SampledNode& node) {
  return node.map<0>([&](const auto& result) { return node.own_error(result); });
}

View<Deviations> same(SampledNode& node) {
  return node.map<1>(
      [&](const auto& result, SampledElement x) { return x.deviations + node.own_error(result); });
}

View<Deviations> negate(SampledNode& node) {
  return node.map<1>([](const auto& /*result*/, SampledElement x) { return x.deviations * -1; });
}

View<Deviations> abs(SampledNode& node) {
  return node.map<1>([](const auto& result, SampledElement x) {
    return Deviations::from([&](int run) { return std::abs(x.in_run(run)) - result.value; });
  });
}

View<Deviations> widen(SampledNode& node) {
  return node.map<2>([&](const auto& /*result*/, SampledElement x, SampledElement slack) {
    return x.deviations + node.noise.of(x.value, slack.value);
  });
}

View<Deviations> converted(SampledNode& node) {
  if (!is_float(node.node.dtype) || size_of(node.node.dtype) == 1) return narrowed(node);
  if (size_of(node.node.dtype) > 2) return same(node);
  const Format<double>& format = format_of<double>(node.node.dtype);
  if (stands_for_a_mean(node)) {
    return node.by_rows([&](const Bounded<double>* /*exact*/, Deviations* out, auto rows) {
      const Deviations shared = node.noise.of(rows[0][0].value, format.unit_roundoff);
      for (std::int64_t at = 0; at < rows[0].length; ++at) {
        out[at] = rows[0][at].deviations + shared * rows[0][at].value;
      }
    });
  }
  return node.map<1>([&](const auto& result, SampledElement x) {
    // A value that the type holds is rounded too, once it has an error.
    const bool is_held = result.error() == 0 && x.reach() > 0;
    const double most = is_held ? format.unit_roundoff * std::abs(x.value) : result.error();
    return (x.deviations + node.noise.of(x.value, most))
        .with_first(format.round(x.in_run(0)) - x.value);
  });
}

View<Deviations> add(SampledNode& node) {
  const bool is_narrow = size_of(node.storage) == 2;
  const std::array rounds{is_narrow && node.operand(1).is("addend"),
                          is_narrow && node.operand(0).is("addend")};
  return node.map<2>([&](const auto& result, SampledElement a, SampledElement b) {
    const Deviations made = a.deviations + b.deviations + node.own_error(result, kRearranged);
    return rounds[0] || rounds[1] ? made + before_bias(node, rounds[0] ? a.value : b.value) : made;
  });
}

View<Deviations> subtract(SampledNode& node) {
  return node.map<2>([&](const auto& result, SampledElement a, SampledElement b) {
    return a.deviations - b.deviations + node.own_error(result, kRearranged) +
           uncancelled(node, a.deviations.sum_of_squares(), b.deviations.sum_of_squares());
  });
}

View<Deviations> multiply(SampledNode& node) {
  return node.map<2>([&](const auto& result, SampledElement a, SampledElement b) {
    return of_product(a, b) + node.own_error(result, kRearranged);
  });
}

View<Deviations> divide(SampledNode& node) {
  const bool keeps_sign = node.is_never_negative(1);
  return node.map<2>([&](const auto& result, SampledElement a, SampledElement b) {
    if (!std::isfinite(b.value)) return Deviations{};
    if (!keeps_sign && !(b.reach() < std::abs(b.value))) return Deviations::unknown();
    const Deviations above = a.deviations - b.deviations * result.value;
    const auto divisor = static_cast<float>(b.value);
    return Deviations::from([&](int run) { return above[run] / (divisor + b.deviations[run]); }) +
           uncancelled(node, a.deviations.sum_of_squares() / square(b.value),
                       b.deviations.sum_of_squares() * square(result.value / b.value)) +
           node.own_error(result);
  });
}

View<Deviations> power(SampledNode& node) {
  const bool keeps_sign = node.is_never_negative(0);
  return node.map<2>([&](const auto& result, SampledElement base, SampledElement exponent) {
    const auto of_base = [&](double x) { return std::pow(x, exponent.value); };
    const auto of_exponent = [&](double x) { return std::pow(base.value, x); };
    const Deviations by_base = through(of_base, result.value, base, keeps_sign, node.noise);
    if (exponent.is_masked()) return node.own_error(result);
    return by_base + through(of_exponent, result.value, exponent, false, node.noise) +
           approximation_error(node, result);
  });
}

View<Deviations> function(SampledNode& node) {
  const Function& row = node.node.primitive->function;
  const bool takes_masks = row.curve == Curve::exponential || row.curve == Curve::sigmoid;
  const bool keeps_sign = node.is_never_negative(0) || row.curve == Curve::root;
  return node.map<1>([&](const auto& result, SampledElement x) {
    if (takes_masks && x.is_masked()) return node.own_error(result);
    if (row.curve == Curve::poles && !(x.reach() * std::abs(result.value) < 0.5))
      return Deviations::unknown();
    return through(row.value.in<double>(), result.value, x, keeps_sign, node.noise) +
           approximation_error(node, result);
  });
}

}  // namespace kernelgate::reference::sampled
