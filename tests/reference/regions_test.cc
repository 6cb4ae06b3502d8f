// A region of an output must have the values, errors, estimates and noise that the whole has there.
#include <gmock/gmock.h>

#include <numeric>
#include <random>

#include "tests/support/graphs.h"

namespace kernelgate::testing {
namespace {

using reference::Extents;
using reference::Region;

class Regions : public ::testing::Test {
 protected:
  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(random() % end); }
  Extents extents_of(std::size_t node) const { return graph.plan(node).steps[node].extents; }

  std::size_t input(const Extents& extents) {
    std::vector<float> values(reference::elements_in(extents));
    std::ranges::generate(values, [this] { return std::normal_distribution<float>()(random); });
    return graph.input(values, Shape(extents));
  }

  std::size_t indices(const Extents& extents, std::int64_t end) {
    std::vector<float> values(reference::elements_in(extents));
    std::ranges::generate(values, [&] { return static_cast<float>(below(end)); });
    return graph.input(values, Shape(extents), DType::i64);
  }

  /// The same number of elements, in other axes.
  Extents regrouped(std::int64_t elements) {
    Extents extents(1 + below(4), 1);
    for (std::int64_t factor = 2; elements > 1; ++factor) {
      for (; elements % factor == 0; elements /= factor) {
        extents[below(std::ssize(extents))] *= factor;
      }
    }
    return extents;
  }

  /// A node that reads `x`, which has at least one axis.
  std::size_t applied(std::string_view name, std::size_t x) {
    Extents extents = extents_of(x);
    const std::int64_t axis = below(std::ssize(extents));
    const std::int64_t length = extents[axis];
    const std::int64_t width = extents.back();
    if (name == "reshape") return graph.add(name, {x}, regrouped(reference::elements_in(extents)));
    if (name == "windows") return graph.add(name, {x}, {axis, 1 + below(length), 1 + below(2)});
    if (name == "slice") {
      const std::int64_t step = 1 + below(2);
      const std::int64_t count = 1 + below((length + step - 1) / step);
      return graph.add(
          name, {x},
          below(2) == 0 ? Extents{axis, 0, count, step} : Extents{axis, length - 1, count, -step});
    }
    if (name == "permute") {
      std::iota(extents.begin(), extents.end(), 0);
      std::ranges::shuffle(extents, random);
      return graph.add(name, {x}, extents);
    }
    if (name == "expand") {
      extents.insert(extents.begin(), 2);
      return graph.add(name, {x}, extents);
    }
    if (name == "concat") return graph.add(name, {x, input(extents), x}, {axis});
    if (name == "multiply") return graph.add(name, {x, input({width})});
    if (name == "iota") return graph.add("add", {x, graph.add(name, {}, {width}, DType::i64)});
    if (name == "matmul") {
      const std::int64_t rows = reference::elements_in(extents) / width;
      return graph.add(name, {graph.add("reshape", {x}, {rows, width}), input({width, 3})});
    }
    if (name.ends_with("sort_by")) return graph.add(name, {x, input(extents)}, {1});
    extents.back() = 3;
    if (name == "gather") return graph.add(name, {x, indices(extents, width)});
    if (name.starts_with("scatter"))
      return graph.add(name, {x, indices(extents, width), input(extents)});
    return graph.add(name, {x});
  }

  void expect_like_the_whole(std::size_t node) {
    const Extents whole = extents_of(node);
    Region region = Region::all_of(whole);
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
      region.first[axis] = below(whole[axis]);
      region.extents[axis] = 1 + below(whole[axis] - region.first[axis]);
    }
    const auto all = graph.values(node);
    const auto part =
        graph.values(node, {reference::Bound::strict, reference::Bound::standard}, region);
    ASSERT_EQ(std::ssize(part), region.elements());
    for (std::int64_t index = 0; index < region.elements(); ++index) {
      const TestGraph::Value& right = all[region.index_in(whole, index)];
      // A smaller matrix product may add its terms in another order.
      ASSERT_NEAR(part[index].value, right.value, 1e-6 * right.error());
      ASSERT_NEAR(part[index].error(), right.error(), 1e-6 * right.error());
    }
    const std::vector<double> estimates = graph.estimates(node, region);
    for (std::int64_t index = 0; index < region.elements(); ++index) {
      ASSERT_NEAR(estimates[index], part[index].value, 1e-6 * part[index].error());
    }
    const auto all_runs = graph.deviations(node, Region::all_of(whole));
    const auto part_runs = graph.deviations(node, region);
    for (std::int64_t index = 0; index < region.elements(); ++index) {
      // Nothing is known after a function of an element that a scatter writes twice.
      if (std::isnan(part_runs[index][1] + all_runs[region.index_in(whole, index)][1])) continue;
      ASSERT_EQ(part_runs[index].runs, all_runs[region.index_in(whole, index)].runs);
    }
  }

  /// x over the root of its rows' sums of squares.
  std::size_t normalized(std::size_t x) {
    const std::size_t squares = graph.add("sum", {graph.add("multiply", {x, x})});
    const std::size_t norms = graph.add("reshape", {squares}, {extents_of(x).front(), 1});
    return graph.add("multiply", {x, graph.add("rsqrt", {norms})});
  }

  /// An input that is never read.
  std::size_t placeholder(const Extents& extents) { return graph.add("input", {}, extents); }

  std::mt19937 random{1};
  TestGraph graph;
};

TEST_F(Regions, OfRandomGraphsAreThoseOfTheWhole) {
  constexpr std::array kNames{"reshape", "windows",     "slice",   "permute",   "expand",
                              "concat",  "multiply",    "iota",    "matmul",    "gather",
                              "scatter", "scatter_add", "sort_by", "unsort_by", "sum",
                              "max",     "running_sum", "tanh"};
  for (int trial = 0; trial < 400; ++trial) {
    graph = {};
    std::size_t node = input({2 + below(3), 1 + below(4), 2 + below(5)});
    std::string steps;
    for (int length = 0; length < 5 && !extents_of(node).empty() && extents_of(node).size() < 6;
         ++length) {
      const char* name = kNames[below(kNames.size())];
      node = applied(name, node);
      SCOPED_TRACE(steps.append(" ").append(name));
      expect_like_the_whole(node);
    }
  }
}

TEST_F(Regions, OnePassGivesEachBoundWhatAPassOfItsOwnDoes) {
  using enum reference::Bound;
  const std::size_t product =
      graph.add("matmul", {graph.add("tanh", {input({3, 600})}), input({600, 4})});
  const std::size_t node = graph.add("sigmoid", {product});
  const auto together = graph.values(node, {strict, standard, typical});
  const auto alone = graph.values(node, {typical});
  const auto worst = graph.values(node, {standard});
  for (std::size_t index = 0; index < alone.size(); ++index) {
    EXPECT_EQ(together[index].value, alone[index].value);
    EXPECT_EQ(together[index].error(), alone[index].error());
    EXPECT_LT(together[index].error(), worst[index].error());
  }
}

TEST_F(Regions, MemoryFollowsTheTileAndNotTheTensor) {
  const auto bytes_for = [this](std::size_t node) {
    return reference::bytes_to_evaluate(graph.plan(node), DType::f32);
  };
  EXPECT_EQ(bytes_for(normalized(placeholder({1 << 20, 4096}))),
            bytes_for(normalized(placeholder({1 << 12, 4096}))));
  const auto product = [this](std::int64_t side) {
    return graph.add("matmul", {placeholder({side, 4096}), placeholder({4096, side})});
  };
  EXPECT_EQ(bytes_for(product(1 << 18)), bytes_for(product(1 << 15)));
}

TEST_F(Regions, TilesCoverAnOutputOnce) {
  const reference::Plan plan = graph.plan(normalized(placeholder({1031, 77})));
  const reference::Tiling tiling = tilings_of(plan).at(0);
  EXPECT_GT(tiling.count(), 8);
  std::vector<int> visits(std::size_t{1031} * 77);
  for (std::int64_t tile = 0; tile < tiling.count(); ++tile) {
    const Region region = tiling.schedule(plan, tile).outputs.at(0).region;
    for (std::int64_t index = 0; index < region.elements(); ++index) {
      ++visits.at(region.index_in({1031, 77}, index));
    }
  }
  EXPECT_THAT(visits, ::testing::Each(1));
}

TEST_F(Regions, AnEmptyOutputOfALargeInputHasOneEmptyTile) {
  const reference::Plan plan =
      graph.plan(graph.add("slice", {placeholder({1 << 20})}, {0, 0, 0, 1}));
  EXPECT_THAT(tilings_of(plan).at(0).schedule(plan).outputs, ::testing::IsEmpty());
}

TEST_F(Regions, AnOutputIsNotCutWhereEachPartWouldRepeatTheWork) {
  const std::size_t rows = normalized(placeholder({4096, 4096}));
  const reference::Plan plan = graph.plan(graph.add("sum", {graph.add("permute", {rows}, {1, 0})}));
  EXPECT_EQ(tilings_of(plan).at(0).count(), 1);
}

}  // namespace
}  // namespace kernelgate::testing
