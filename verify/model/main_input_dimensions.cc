#include <algorithm>

#include "kernelgate/error.h"
#include "kernels/ops/heads.h"
#include "kernels/ops/rows.h"
#include "verify/model/dimensions.h"

namespace kernelgate::verify {
namespace {

std::span<const Tensor> main_input(const Call& call) {
  return call.inputs(call.schema().inputs.front().name);
}

std::vector<std::int64_t> vector_edges() {
  return around({2, 4, 8, 16, 32, 64, 128, 256});
}

ShapeSet common_shapes() {
  ShapeSet set{.edges = {{0, 8}},
               .ragged = {{3, 37}, {11, 19}, {2, 131}, {5, 293}},
               .threaded = {131, 263},
               .whole = {{19, 40}, {11, 1544}, {2, 16392}},
               .large = {{65537, 3}, {2, 131071}, {512, 768}, {64, 4096}},
               .larger = {{1048583, 2}, {2, 1048583}, {4096, 1024}, {2048, 4096}, {512, 11008}},
               .fast_paths = {{5, 64}, {2, 4096}, {3, 191}},
               .viewed = {{7, 40}},
               // The cheaper a type is to check, the more elements it has.
               .millions = {{{4099, 1024}, {515, 1024}, {16390, 128}, {515, 4096}}},
               .launch_limits = {{8388609, 3}, {4099, 4096}}};
  for (const std::int64_t width : kModelWidths) {
    // Under a few hundred elements, a case gets the slowest reference.
    set.models.push_back({width < 128 ? 7 : 2, width});
  }
  return set;
}

void add_higher_ranks(ShapeSet& set) {
  set.ranked = {{2, 0, 8},      {5, 1, 64},      {1, 9, 33},
                {4, 65, 1},     {2, 33, 128},    {2, 8, 7, 7},
                {3, 4, 17, 64}, {2, 3, 4, 5, 6}, {2, 1, 3, 2, 1, 2, 3, 5}};
  set.viewed.insert(set.viewed.end(), {{3, 6, 16}, {2, 3, 8, 8}});
  set.launch_limits.insert(set.launch_limits.end(), {{65537, 2, 3}, {2, 65537, 3}, {2, 3, 65537}});
}

ShapeSet matrix_shapes() {
  ShapeSet set = common_shapes();
  set.edges.insert(set.edges.end(), {{1, 1}, {97, 101}, {1, 4099}, {4099, 5}});
  for (const std::int64_t width : vector_edges()) {
    set.edges.push_back({3, width});
  }
  for (const std::int64_t width : around({2048})) {
    set.edges.push_back({9, width});
  }
  for (const std::int64_t rows : around({8, 64})) {
    set.edges.push_back({rows, 17});
  }
  set.fast_paths.insert(set.fast_paths.end(),
                        {{3, 128}, {2, 256}, {2, 512}, {2, 768}, {2, 1024}, {2, 2048}});
  return set;
}

class MainInputDimensions : public Dimensions {
 public:
  explicit MainInputDimensions(std::vector<std::string> per_column = {})
      : per_column_(std::move(per_column)) {}

  /// Of a list, that of its largest member.
  Shape shape_of(const Call& call) const override {
    const std::span<const Tensor> main = main_input(call);
    if (main.empty()) return {0};
    return std::ranges::max_element(main, {}, &Tensor::elements)->shape();
  }

  /// That of a supplied tensor as large as the main input, else the user's, else one that fits the
  /// smaller tensors supplied.
  std::vector<Shape> shapes_with(const Schema& schema, const Tensors& supplied,
                                 const std::vector<Shape>& asked) const override {
    constexpr std::int64_t kRows = 67;
    Shape fitting{kRows, 131};
    for (const auto& [name, list] : supplied) {
      const std::size_t input = schema.input_index(name);
      if (input == 0 || schema.inputs[input].shape == ShapeRule::like_main) {
        const Shape& given = list.front().shape();
        if (asked.empty() || asked == std::vector{given}) return {given};
        throw Error("--shape differs from the shape of --input " + name + ", " + to_string(given));
      }
      if (std::ranges::count(per_column_, name) != 0) fitting = {kRows, list.front().elements()};
    }
    return asked.empty() ? std::vector{fitting} : asked;
  }

 private:
  std::vector<std::string> per_column_;
};

class ElementDimensions final : public MainInputDimensions {
 public:
  std::string describe() const override { return "elements, in any shape"; }

  Sizes sizes_for(const Shape& shape, const Call& /*call*/) const override {
    return {{"elements", shape.elements()}};
  }

  Sizes sizes_of(const Call& call) const override {
    std::int64_t count = 0;
    for (const Tensor& tensor : main_input(call)) {
      count += tensor.elements();
    }
    return {{"elements", count}};
  }

  ShapeSet sweep_shapes() const override {
    ShapeSet set = common_shapes();
    add_higher_ranks(set);
    // Only the count matters, and the edges have those up to 32,768.
    set.models = {{3, 768}, {2, 5120}, {2, 32768}, {65537}};
    set.whole = {{11, 1544}};
    set.edges.insert(set.edges.end(), {Shape(), {0}, {3, 5, 7}, {97}, {1021}});
    for (const auto& counts : {vector_edges(), around({1024, 4096, 8192, 32768})}) {
      for (const std::int64_t count : counts) {
        set.edges.push_back({count});
      }
    }
    return set;
  }
};

class RowDimensions final : public MainInputDimensions {
 public:
  RowDimensions(std::string axis_attribute, std::vector<std::string> per_column)
      : MainInputDimensions(std::move(per_column)), axis_attribute_(std::move(axis_attribute)) {}

  std::string describe() const override {
    if (axis_attribute_.empty()) return "rows, columns, in any shape whose last axis is a row";
    return "rows, columns, in any shape that is flattened at " + axis_attribute_;
  }

  Sizes sizes_for(const Shape& shape, const Call& call) const override {
    const Rows rows = axis_attribute_.empty()
                          ? last_axis_rows(call.schema(), shape)
                          : normalized_rows(call.schema(), shape, call.integer(axis_attribute_));
    return {{"rows", rows.count}, {"columns", rows.width}};
  }

  ShapeSet sweep_shapes() const override {
    ShapeSet set = matrix_shapes();
    add_higher_ranks(set);
    set.edges.insert(set.edges.end(), {{2, 3, 5}, {2, 3, 2, 33}});
    // In one type or another, each is the most that a GPU's warp or block holds.
    for (const std::int64_t width : {512, 1024, 4096, 8192, 16384}) {
      set.edges.insert(set.edges.end(), {{2, width}, {2, width + 1}});
    }
    return set;
  }

  std::string axis_attribute() const override { return axis_attribute_; }

 private:
  std::string axis_attribute_;
};

class HeadDimensions final : public MainInputDimensions {
 public:
  std::string describe() const override { return "B, S, H, D (a multiple of 2)"; }

  Sizes sizes_for(const Shape& shape, const Call& /*call*/) const override {
    Heads::of(shape);
    return {{"B", shape[0]}, {"S", shape[1]}, {"H", shape[2]}, {"D", shape[3]}};
  }

  ShapeSet sweep_shapes() const override {
    ShapeSet set = matrix_shapes();
    add_higher_ranks(set);
    set.edges.insert(set.edges.end(), {{1, 1, 1, 2}, {5, 1, 1, 8}, {1, 1, 5, 8}, {2, 3, 0, 8}});
    set.viewed = {{2, 5, 3, 16}};
    set.whole.push_back({1, 3, 2, 32});
    return set;
  }

  /// A matrix becomes about as many elements. Its rows are heads, or runs of the usual ones.
  Shape nearest(const Shape& shape) const override {
    constexpr std::int64_t kUsualHead = 128;
    const std::int64_t width = shape.rank() == 0 ? 1 : shape.extents().back();
    const std::int64_t even = width + width % 2;
    if (shape.rank() == 4) return {shape[0], shape[1], shape[2], even};
    const std::int64_t rows = width > 0 ? shape.elements() / width : 1;
    const std::int64_t batch = rows >= 4 ? 2 : 1;
    if (width > kUsualHead && width % kUsualHead == 0) {
      return {batch, divide_up(rows, batch), width / kUsualHead, kUsualHead};
    }
    if (rows * width <= 1024) return {2, rows, 3, even};
    const std::int64_t heads = rows >= 12 ? 3 : 1;
    return {batch, divide_up(rows, batch * heads), heads, even};
  }
};

class ColumnDimensions final : public MainInputDimensions {
 public:
  std::string describe() const override { return "rows, columns"; }

  Sizes sizes_for(const Shape& shape, const Call& call) const override {
    if (shape.rank() != 2) {
      throw ArgumentError(call.schema().name, call.schema().inputs.front().name,
                          "must be rows x columns, not of shape " + to_string(shape));
    }
    return {{"rows", shape[0]}, {"columns", shape[1]}};
  }

  ShapeSet sweep_shapes() const override {
    ShapeSet set = matrix_shapes();
    set.edges.push_back({5, 0});
    return set;
  }
};

}  // namespace

std::shared_ptr<const Dimensions> element_dimensions() {
  return std::make_shared<ElementDimensions>();
}

std::shared_ptr<const Dimensions> row_dimensions(std::string axis_attribute,
                                                 std::vector<std::string> per_column) {
  return std::make_shared<RowDimensions>(std::move(axis_attribute), std::move(per_column));
}

std::shared_ptr<const Dimensions> head_dimensions() {
  return std::make_shared<HeadDimensions>();
}

std::shared_ptr<const Dimensions> column_dimensions() {
  return std::make_shared<ColumnDimensions>();
}

}  // namespace kernelgate::verify
