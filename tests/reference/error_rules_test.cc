// Each primitive's rule against real f32 arithmetic. The bounds must hold, and must say something.
#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "tests/support/graphs.h"

namespace kernelgate::testing {
namespace {

using reference::Bound;
using Floats = std::vector<float>;
using Bounds = std::vector<TestGraph::Value>;

constexpr double kF32Roundoff = 0x1p-24;

struct PointwiseStep {
  std::string_view primitive;
  int operands;
  float (*in_f32)(float, float, float);
};

// clang-format off
constexpr auto kPointwiseSteps = std::to_array<PointwiseStep>({
  {"negate", 1, [](float x, float, float) { return -x; }},
  {"abs", 1, [](float x, float, float) { return std::abs(x); }},
  {"floor", 1, [](float x, float, float) { return std::floor(x); }},
  {"nearest", 1, [](float x, float, float) { return std::nearbyint(x); }},
  {"exp", 1, [](float x, float, float) { return std::exp(x); }},
  {"expm1", 1, [](float x, float, float) { return std::expm1(x); }},
  {"log", 1, [](float x, float, float) { return std::log(x); }},
  {"log1p", 1, [](float x, float, float) { return std::log1p(x); }},
  {"sqrt", 1, [](float x, float, float) { return std::sqrt(x); }},
  {"rsqrt", 1, [](float x, float, float) { return 1 / std::sqrt(x); }},
  {"tanh", 1, [](float x, float, float) { return std::tanh(x); }},
  {"sigmoid", 1, [](float x, float, float) {
     return (x < 0 ? std::exp(x) : 1) / (1 + std::exp(-std::abs(x))); }},
  {"erf", 1, [](float x, float, float) { return std::erf(x); }},
  {"erfc", 1, [](float x, float, float) { return std::erfc(x); }},
  {"sin", 1, [](float x, float, float) { return std::sin(x); }},
  {"cos", 1, [](float x, float, float) { return std::cos(x); }},
  {"tan", 1, [](float x, float, float) { return std::tan(x); }},
  {"asin", 1, [](float x, float, float) { return std::asin(x); }},
  {"acos", 1, [](float x, float, float) { return std::acos(x); }},
  {"atan", 1, [](float x, float, float) { return std::atan(x); }},
  {"add", 2, [](float a, float b, float) { return a + b; }},
  {"subtract", 2, [](float a, float b, float) { return a - b; }},
  {"multiply", 2, [](float a, float b, float) { return a * b; }},
  {"divide", 2, [](float a, float b, float) { return a / b; }},
  {"power", 2, [](float a, float b, float) { return std::pow(a, b); }},
  {"maximum", 2, [](float a, float b, float) { return std::isnan(b) ? b : std::max(a, b); }},
  {"less", 2, [](float a, float b, float) { return a < b ? 1.0F : 0.0F; }},
  {"less_equal", 2, [](float a, float b, float) { return a <= b ? 1.0F : 0.0F; }},
  {"equal", 2, [](float a, float b, float) { return a == b ? 1.0F : 0.0F; }},
  {"where", 3, [](float c, float yes, float no) { return c != 0 ? yes : no; }}});
// clang-format on

class ErrorRules : public ::testing::Test {
 protected:
  /// A node, and what a kernel in f32 has there.
  struct Computed {
    std::size_t node;
    Floats values;
  };

  /// Normal values about `mean`, each times a power of two up to `spread` either way.
  Floats draw(std::size_t count, int spread = 0, float mean = 0) {
    Floats values(count);
    for (float& value : values) {
      const int exponent = std::uniform_int_distribution(-spread, spread)(random);
      value = std::ldexp(std::normal_distribution(mean, 1.0F)(random), exponent);
    }
    return values;
  }

  Computed input(const Floats& values) { return {graph.input(values), values}; }

  Computed apply(std::string_view primitive, const std::vector<Computed>& operands) {
    const auto& step = *std::ranges::find(kPointwiseSteps, primitive, &PointwiseStep::primitive);
    std::vector<std::size_t> nodes(step.operands);
    for (std::size_t n = 0; n < nodes.size(); ++n) {
      nodes[n] = operands.at(n).node;
    }
    Computed result{graph.add(primitive, nodes), operands.front().values};
    for (std::size_t at = 0; at < result.values.size(); ++at) {
      const auto operand = [&](std::size_t n) { return operands[n % operands.size()].values[at]; };
      result.values[at] = step.in_f32(operand(0), operand(1), operand(2));
    }
    return result;
  }

  /// With some hundred roundings of error, from a cancellation.
  Computed inexact(const Floats& values) {
    const Computed large = input(draw(values.size(), 0, 200));
    return apply("subtract", {apply("add", {input(values), large}), large});
  }

  /// One after another, or neighbours first, in a new order each time.
  template <class Combine>
  float shuffled(Floats terms, const Combine& combine) {
    std::ranges::shuffle(terms, random);
    const bool is_sequential = random() % 2 == 0;
    for (; terms.size() > 1; terms.pop_back()) {
      float& other = terms[is_sequential ? terms.size() - 2 : random() % (terms.size() - 1)];
      other = combine(other, terms.back());
    }
    return terms.front();
  }

  /// Returns the largest share of a bound that is used.
  static double expect_within(const Bounds& bounds, const Floats& got) {
    double most = 0;
    for (std::size_t at = 0; at < got.size(); ++at) {
      const TestGraph::Value& bound = bounds.at(at);
      if (!bound.is_finite() || bound.is_at_edge() || std::isinf(bound.error())) continue;
      const double error = std::abs(got[at] - bound.value);
      EXPECT_LE(error, bound.error()) << "element " << at << " is " << got[at];
      if (error > 0) most = std::max(most, error / bound.error());
    }
    return most;
  }

  std::mt19937 random{1};
  TestGraph graph;
};

TEST_F(ErrorRules, EachFunctionIsBoundedWithinAFewRoundings) {
  for (const auto& [primitive, operands, in_f32] : kPointwiseSteps) {
    const reference::Traits& traits = reference::primitive_named(primitive)->traits;
    if (traits.copies || traits.is_discontinuous) continue;
    SCOPED_TRACE(primitive);
    const Computed result = apply(primitive, {input(draw(2000, 6)), input(draw(2000, 3))});
    EXPECT_GT(expect_within(graph.values(result.node, {Bound::strict}), result.values), 0.05);
  }
}

TEST_F(ErrorRules, EachStepCarriesItsOperandsErrors) {
  for (const auto& [primitive, operands, in_f32] : kPointwiseSteps) {
    SCOPED_TRACE(primitive);
    // The errors take some of these across a whole number, a zero, or each other.
    Floats near_steps = draw(2000, 2);
    for (std::size_t at = 0; at < near_steps.size(); at += 2) {
      near_steps[at] = std::round(2 * near_steps[at]) / 2 + 1e-6F * near_steps[at + 1];
    }
    Floats others = draw(2000);
    std::copy_n(near_steps.begin(), 500, others.begin());
    const Computed result =
        apply(primitive, {inexact(near_steps), inexact(others), inexact(draw(2000))});
    EXPECT_GT(expect_within(graph.values(result.node, {Bound::strict}), result.values), 0.1);
  }
}

TEST_F(ErrorRules, RandomFormulasAreBoundedAtBothLevels) {
  for (int formula = 0; formula < 300; ++formula) {
    graph = {};
    std::vector known{input(draw(64, 20)), input(draw(64, 2)), inexact(draw(64))};
    std::string steps;
    for (int length = 0; length < 8; ++length) {
      const std::string_view primitive =
          kPointwiseSteps[random() % kPointwiseSteps.size()].primitive;
      const auto any = [&] { return known[random() % known.size()]; };
      known.push_back(apply(primitive, {known.back(), any(), any()}));
      steps.append(" ").append(primitive);
      SCOPED_TRACE(steps);
      for (const Bound bound : {Bound::strict, Bound::standard}) {
        expect_within(graph.values(known.back().node, {bound}), known.back().values);
      }
    }
  }
}

TEST_F(ErrorRules, ReductionsAndScansAreBoundedInAnyOrder) {
  using Combine = float (*)(float, float);
  const std::vector<std::tuple<std::string_view, std::string_view, Combine>> kinds{
      {"sum", "running_sum", [](float a, float b) { return a + b; }},
      {"product", "running_product", [](float a, float b) { return a * b; }},
      {"max", "running_max", [](float a, float b) { return std::max(a, b); }}};
  for (const auto& [whole, running, combine] : kinds) {
    double most = 0;
    for (int trial = 0; trial < 200; ++trial) {
      graph = {};
      const Floats data = draw(2 + random() % 30, trial % 3, trial % 2 == 0 ? 0 : 3);
      const Computed terms = trial % 4 < 2 ? input(data) : inexact(data);
      Floats prefixes;
      for (auto end = terms.values.begin(); end++ != terms.values.end();) {
        prefixes.push_back(shuffled({terms.values.begin(), end}, combine));
      }
      expect_within(graph.values(graph.add(running, {terms.node})), prefixes);
      most = std::max(
          most, expect_within(graph.values(graph.add(whole, {terms.node})), {prefixes.back()}));
    }
    EXPECT_GT(most, 0.1);
  }
}

TEST_F(ErrorRules, ASumThatLosesEveryTermUsesAllOfStandardAndFailsStrict) {
  Floats terms(1000, kF32Roundoff);
  terms.front() = 1;
  const float running = std::accumulate(terms.begin(), terms.end(), 0.0F);
  const std::size_t sum = graph.add("sum", {graph.input(terms)});
  EXPECT_GT(expect_within(graph.values(sum), {running}), 0.99);
  const TestGraph::Value strict = graph.values(sum, {Bound::strict}).front();
  EXPECT_GT(strict.value - running, 100 * strict.error());
}

TEST_F(ErrorRules, AMatrixProductIsBoundedInAnyOrder) {
  constexpr std::int64_t kSide = 6;
  for (const std::int64_t depth : {1, 2, 7, 300}) {
    const Computed a = depth % 2 == 0 ? input(draw(kSide * depth)) : inexact(draw(kSide * depth));
    const Computed b = depth < 7 ? input(draw(depth * kSide, 4)) : inexact(draw(depth * kSide));
    const std::size_t product =
        graph.add("matmul", {graph.add("reshape", {a.node}, {kSide, depth}),
                             graph.add("reshape", {b.node}, {depth, kSide})});
    Floats got;
    for (std::int64_t at = 0; at < kSide * kSide; ++at) {
      Floats terms(depth);
      for (std::int64_t k = 0; k < depth; ++k) {
        terms[k] = a.values[at / kSide * depth + k] * b.values[k * kSide + at % kSide];
      }
      got.push_back(shuffled(terms, std::plus()));
    }
    // Random errors grow as the root of the depth, and the worst case as the depth itself.
    EXPECT_GT(expect_within(graph.values(product), got), 0.05 / std::sqrt(depth)) << depth;
  }
}

TEST_F(ErrorRules, AScatteredSumIsBoundedInAnyOrder) {
  const Computed base = input(draw(20));
  const Computed terms = input(draw(100, 3));
  Floats positions;
  std::vector<Floats> sums(base.values.size());
  for (const float term : terms.values) {
    positions.push_back(static_cast<float>(random() % sums.size()));
    sums[static_cast<std::size_t>(positions.back())].push_back(term);
  }
  Floats got;
  for (Floats& own : sums) {
    own.push_back(base.values[got.size()]);
    got.push_back(shuffled(own, std::plus()));
  }
  const std::size_t index = graph.input(positions, {100}, DType::i64);
  const std::size_t result = graph.add("scatter_add", {base.node, index, terms.node});
  EXPECT_GT(expect_within(graph.values(result), got), 0.05);
}

TEST_F(ErrorRules, ARoundingToSixteenBitsMayBeSkippedAndOneToFp8MayNot) {
  const Computed x = inexact(draw(4000, 2));
  for (const DType dtype : {DType::f16, DType::bf16, DType::e4m3, DType::e5m2}) {
    const Bounds bounds = graph.values(graph.add("cast", {x.node}, {}, dtype));
    Floats rounded = x.values;
    for (float& value : rounded) {
      value = static_cast<float>(reference::format_of<double>(dtype).round(value));
    }
    expect_within(bounds, rounded);
    const auto exact = std::ranges::count(bounds, 0, &TestGraph::Value::error);
    if (size_of(dtype) == 2) expect_within(bounds, x.values);
    EXPECT_EQ(exact > 3900, size_of(dtype) == 1) << name_of(dtype);
  }
}

TEST_F(ErrorRules, ATieOnExactValuesHasOneAnswerAndANearOneHasTwo) {
  const Floats tied{1, 5, 2, 5};
  const auto position = [this](const Computed& row) {
    return graph.values(graph.add("argmax", {row.node}, {}, DType::i64)).front();
  };
  EXPECT_EQ(position(input(tied)).value, 1);
  EXPECT_EQ(position(input(tied)).error(), 0);
  EXPECT_EQ(position(inexact(tied)).error(), 2);
}

TEST_F(ErrorRules, DoubleAgreesWithMultiprecisionFarWithinTheBound) {
  for (const auto& [primitive, operands, in_f32] : kPointwiseSteps) {
    const Computed result =
        apply(primitive, {input(draw(20, 1)), input(draw(20, 1, 1)), input(draw(20))});
    const Bounds fast = graph.values(result.node, {Bound::strict});
    const auto precise = graph.values<reference::Precise>(result.node, {Bound::strict});
    for (std::size_t at = 0; at < fast.size(); ++at) {
      EXPECT_THAT(static_cast<double>(precise[at].near()),
                  ::testing::NanSensitiveDoubleNear(fast[at].value, 1e-7 * fast[at].error()))
          << primitive;
    }
  }
}

TEST_F(ErrorRules, TheAbsoluteValueOfMinusZeroIsPositive) {
  const std::size_t size = graph.add("abs", {graph.input({-0.0F})});
  const std::size_t inverse = graph.add("divide", {graph.input({1}), size});
  EXPECT_GT(graph.values(inverse).front().value, 0);
  EXPECT_GT(graph.values<reference::Precise>(inverse).front().near(), 0);
}

TEST_F(ErrorRules, MemoryFollowsTheLiveValues) {
  std::size_t node = graph.input(draw(1000));
  for (int step = 0; step < 500; ++step) {
    node = graph.add("tanh", {node});
  }
  EXPECT_EQ(graph.plan(node).live_elements, 2000);
}

}  // namespace
}  // namespace kernelgate::testing
