// The evaluator's vector loops against the plain code that they stand in for.
#include <gmock/gmock.h>

#include <random>

#include "reference/numbers/elements.h"
#include "reference/numbers/philox.h"
#include "reference/numbers/quick_exp.h"
#include "reference/rules/arithmetic.h"
#include "reference/rules/ordinary.h"
#include "tests/support/graphs.h"

namespace kernelgate::testing {
namespace {

using Bounded = TestGraph::Value;

constexpr double kEndless = std::numeric_limits<double>::infinity();

/// Zeros, short numbers and others of any size, with no error, a small one or a large one.
reference::Ordinary any_operand(std::mt19937& random) {
  const auto one_in = [&random](unsigned count) { return random() % count == 0; };
  const int exponent = std::uniform_int_distribution(-160, 130)(random) / (one_in(2) ? 1 : 50);
  const double size = one_in(3) ? random() % 3 : std::normal_distribution()(random);
  const double value = std::ldexp(size, exponent);
  return {value, one_in(2) ? 0 : std::ldexp(1.0, exponent - (one_in(4) ? 0 : 20))};
}

TEST(OrdinaryRules, GiveTheBitsOfTheGeneralOnesOrStandAside) {
  std::mt19937 random(1);
  int served = 0;
  for (int trial = 0; trial < 40000; ++trial) {
    const DType dtype = std::array{DType::f32, DType::f16, DType::bf16}[trial % 3];
    const auto model = reference::error_model<double>(
        {.primitive = reference::primitive_named("cast"), .dtype = dtype},
        trial % 2 == 0 ? reference::Bound::strict : reference::Bound::standard, {});
    const reference::Arithmetic<double> general{model};
    const reference::OrdinaryArithmetic quick{model};
    const reference::Ordinary a = any_operand(random);
    const reference::Ordinary b = trial % 7 == 0 ? a : any_operand(random);
    const Bounded x(a.value, a.error);
    const Bounded y(b.value, b.error);
    const auto& format = reference::format_of<double>(dtype);
    for (const auto& [found, right] :
         {std::pair(quick.add(a, b), general.add(x, y)),
          std::pair(quick.subtract(a, b), general.subtract(x, y)),
          std::pair(quick.multiply(a, b), general.multiply(x, y)),
          std::pair(quick.divide(a, b), general.divide(x, y)),
          std::pair(quick.entering(a), general.entering(x, true)),
          std::pair(quick.may_round(a, format), general.may_round(x, format))}) {
      if (found.is_unusual != 0) continue;
      ++served;
      ASSERT_EQ(std::tuple(found.value, found.error, false),
                std::tuple(right.value, right.error(), right.is_at_edge()))
          << "trial " << trial;
    }
  }
  EXPECT_GT(served, 120000);
}

TEST(OrdinaryRules, TakeNoOperandThatIsAtAnEdgeOrUnknown) {
  EXPECT_TRUE(Bounded(0).is_ordinary());
  EXPECT_TRUE(Bounded(-3, 1).is_ordinary());
  for (const Bounded x :
       {Bounded(1, 0, true), Bounded(1, kEndless), Bounded(-kEndless), Bounded(NAN)}) {
    EXPECT_FALSE(x.is_ordinary()) << x.value << " " << x.error();
  }
}

TEST(Estimates, AreTheExactValuesOfEachElementwisePrimitive) {
  const std::vector<float> specials{0,   -0.0F, 1,      -1,       0.3F,      -7.5F, 80,
                                    -80, 1e30F, -1e30F, INFINITY, -INFINITY, NAN};
  const auto count = std::ssize(specials);
  for (const reference::Primitive& primitive : reference::primitives()) {
    if (primitive.index_rule != &reference::index_rules::kElementwise) continue;
    TestGraph graph;
    std::vector operands{graph.input(specials, {count, 1}), graph.input(specials),
                         graph.input({2})};
    operands.resize(primitive.operands);
    const std::size_t node = graph.add(primitive.name, operands);
    const auto exact = graph.values(node);
    const std::vector<double> estimates =
        graph.estimates(node, reference::Region::all_of(graph.plan(node).steps[node].extents));
    for (std::size_t index = 0; index < exact.size(); ++index) {
      const double value = exact[index].value;
      EXPECT_THAT(estimates[index], ::testing::NanSensitiveDoubleNear(
                                        value, std::isfinite(value) ? 1e-11 * std::abs(value) : 0))
          << primitive.name << " at " << index;
    }
  }
}

TEST(Estimates, TheExponentialIsAccurateOverItsWholeRange) {
  for (int step = -7000; step <= 7090; ++step) {
    const double x = 0.1001 * step;
    ASSERT_NEAR(reference::quick_exp(x) / std::exp(x), 1, 1e-12) << x;
  }
}

TEST(Blocks, OfPhiloxSumsAreThoseOfSingleCounters) {
  constexpr std::uint64_t kKey = 0xFEDCBA9876543210;
  constexpr std::uint64_t kFirst = (std::uint64_t{1} << 32) - 9;
  std::array<std::uint64_t, 27> sums{};
  reference::philox_sums(kKey, kFirst, sums);
  for (std::size_t index = 0; index < sums.size(); ++index) {
    EXPECT_EQ(sums[index], reference::philox_sum(kKey, kFirst + index));
  }
}

TEST(Blocks, OfElementsAreReadAndWrittenAsSingleOnesAre) {
  std::mt19937 random(1);
  for (const DType dtype : {DType::f16, DType::bf16, DType::f32}) {
    for (const bool has_extremes : {false, true}) {
      std::vector<double> values(300);
      for (double& value : values) {
        value = has_extremes ? any_operand(random).value : 4 - (2.0 + random() % 4096) / 1024;
      }
      const Tensor tensor(dtype, {300});
      reference::ElementWriter(tensor).put(0, values);
      EXPECT_EQ(bytes_of(tensor), bytes_of(tensor_of(dtype, {values.begin(), values.end()})));
      reference::ElementReader(tensor).read(0, 1, values);
      EXPECT_THAT(values_of(tensor), ::testing::ElementsAreArray(values));
    }
  }
}

}  // namespace
}  // namespace kernelgate::testing
