// Whatever a kernel makes of operands that lie within their errors, the rules must cover it.
#include <gtest/gtest.h>

#include <numeric>
#include <random>

#include "reference/rules/bits.h"
#include "reference/rules/ordering.h"

namespace kernelgate::testing {
namespace {

using reference::Interval;
using reference::Ordering;
using reference::Reorder;
using Value = reference::Bounded<double>;

class Choices : public ::testing::Test {
 protected:
  int between(int low, int high) { return std::uniform_int_distribution(low, high)(random); }

  std::mt19937 random{25};
};

TEST_F(Choices, ASortsSpreadCoversEveryOrderThatItsKeysAllow) {
  constexpr int kLength = 12;
  int certain = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<Interval> keys(kLength);
    std::vector<Interval> values(kLength);
    std::vector<int> in_kernel(kLength);
    for (int at = 0; at < kLength; ++at) {
      const int key = between(0, 60);
      const int error = between(0, 2);
      keys[at] = {1.0L * key, 1.0L * error};
      values[at] = {1.0L * between(-99, 99), 0};
      in_kernel[at] = key + between(-error, error);
    }
    std::vector<int> order(kLength);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    std::ranges::sort(order, std::greater(), [&](int at) { return in_kernel[at]; });
    const Ordering ordering(keys, true);
    for (const auto& [from, to, spread] : ordering.moves(values, Reorder::sort)) {
      ASSERT_LE(std::abs(values[order[to]].centre - values[from].centre), spread);
      certain += spread == 0 ? 1 : 0;
    }
    for (const auto& [from, to, spread] : ordering.moves(values, Reorder::unsort)) {
      const auto place = std::ranges::find(order, to) - order.begin();
      ASSERT_LE(std::abs(values[place].centre - values[from].centre), spread);
    }
  }
  EXPECT_GT(certain, 2000 * kLength / 4);
}

TEST_F(Choices, EqualKeysKeepTheirOrderOnlyInAStableSort) {
  const std::vector<Interval> keys{{1, 0}, {5, 0}, {2, 0}, {5, 0}};
  const std::vector<Interval> indices{{0, 0}, {1, 0}, {2, 0}, {3, 0}};
  const auto stable = Ordering(keys, false).moves(indices, Reorder::sort);
  EXPECT_EQ(stable[0].from, 1);
  EXPECT_EQ(stable[0].spread, 0);
  const auto unstable = Ordering(keys, true).moves(indices, Reorder::sort);
  EXPECT_EQ(unstable[0].spread, 2);
  EXPECT_EQ(unstable[2].spread, 0);
}

TEST_F(Choices, AMaskedPatternIsWithinItsError) {
  for (int trial = 0; trial < 20000; ++trial) {
    const std::array exact{between(-300, 300), between(-300, 300)};
    const std::array error{between(0, 5), between(0, 3) / 3};
    const Value both = reference::common_bits(Value(exact[0], error[0]), Value(exact[1], error[1]));
    const int in_kernel =
        (exact[0] + between(-error[0], error[0])) & (exact[1] + between(-error[1], error[1]));
    ASSERT_LE(std::abs(in_kernel - both.value), both.error()) << exact[0] << " & " << exact[1];
  }
}

TEST_F(Choices, AnInexactNumberKeepsItsExponentUnlessThatIsInDoubt) {
  const auto exponent_of = [](double x) {
    return reference::common_bits(reference::bits_of(Value(x, 1e-6), DType::f32),
                                  Value(0x7F800000));
  };
  EXPECT_EQ(exponent_of(-1.5).value, 0x3F800000);
  EXPECT_EQ(exponent_of(-1.5).error(), 0);
  EXPECT_GE(exponent_of(2).error(), 1 << 23);
}

TEST_F(Choices, EachPatternOfANarrowTypeComesBackFromItsValue) {
  for (const DType dtype : {DType::e4m3fnuz, DType::e5m2fnuz, DType::e8m0}) {
    for (int pattern = -128; pattern < 128; ++pattern) {
      EXPECT_EQ(reference::bit_pattern(reference::value_of_pattern(pattern, dtype), dtype),
                pattern);
    }
  }
}

}  // namespace
}  // namespace kernelgate::testing
