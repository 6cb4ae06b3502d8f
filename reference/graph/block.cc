#include "reference/graph/block.h"

#include <cstring>

namespace kernelgate::reference {
namespace {

/// The live values of so many elements fit a core's own cache.
constexpr std::int64_t kBlockElements = 1 << 13;
/// Fewer would use only a part of each cache line that is read.
constexpr std::int64_t kFewestColumns = 16;

/// One member of the main input, as rows.
Block::Place whole_place(Cut cut, std::size_t member, const Shape& shape) {
  if (cut == Cut::elements) return {cut, member, 0, shape.elements(), 1};
  const std::int64_t width = shape.extents().back();
  const std::int64_t rows = width > 0 ? shape.elements() / width : 0;
  if (cut == Cut::rows) return {cut, member, 0, rows, width};
  return {cut, member, 0, width, rows};
}

std::vector<Block::Place> places_in(const Call& call, Cut cut) {
  if (cut == Cut::none) return {{cut}};
  std::vector<Block::Place> places;
  const std::span<const Tensor> main = call.inputs(call.schema().inputs.front().name);
  for (std::size_t member = 0; member < main.size(); ++member) {
    const Block::Place all = whole_place(cut, member, main[member].shape());
    const std::int64_t rows = std::max(kBlockElements / std::max<std::int64_t>(all.width, 1),
                                       cut == Cut::columns ? kFewestColumns : 1);
    for (std::int64_t first = 0; first < all.rows; first += rows) {
      places.push_back({cut, member, first, std::min(rows, all.rows - first), all.width});
    }
  }
  return places;
}

/// Lets a graph for each block of one member go on where the last one stopped.
class MemberExpectations final : public Expectations {
 public:
  MemberExpectations(Expectations& all, const Schema& schema) : all_(all), schema_(schema) {}

  Expected& output(std::string_view name, std::size_t /*member*/) override {
    // The schema's spelling outlives the block's.
    name = schema_.outputs[schema_.output_index(name)].name;
    Expected*& known = outputs_[{name, member}];
    if (known == nullptr) known = &all_.output(name, member);
    return *known;
  }
  bool is_data_random() const override { return all_.is_data_random(); }
  bool needs_strict() const override { return all_.needs_strict(); }
  bool needs_standard() const override { return all_.needs_standard(); }

  std::size_t member = 0;

 private:
  Expectations& all_;
  const Schema& schema_;
  std::map<std::pair<std::string_view, std::size_t>, Expected*> outputs_;
};

template <class Real>
Formula staged_formula(const std::vector<Stage>& stages, Edges edges) {
  return [stages, edges](const Call& call, Expectations& all) {
    MemberExpectations expectations(all, call.schema());
    for (const Stage& stage : stages) {
      for (const Block::Place& place : places_in(call, stage.cut)) {
        Block block(call, place);
        stage.formula(block);
        BoundGraph graph = block.finish();
        graph.edges = edges;
        expectations.member = place.member;
        if (!graph.plan->graph->outputs.empty())
          expect_outputs<Real>(graph, call.dtype(), expectations);
      }
    }
  };
}

}  // namespace

Block::Block(const Call& call, const Place& place)
    : call_(call), place_(place), draft_{.compute = compute_type(call.dtype())} {}

Tensor Block::part_of(const Tensor& tensor, std::int64_t first, const Shape& shape) {
  return {tensor.data<std::byte>() + first * size_of(tensor.dtype()),
          {tensor.dtype(), shape},
          Device::host,
          std::make_shared<Tensor>(tensor)};
}

const Tensor& Block::tensor_named(std::string_view name) const {
  const bool is_input = std::ranges::count(call_.schema().inputs, name, &InputSpec::name) != 0;
  const std::span<const Tensor> list = is_input ? call_.inputs(name) : call_.outputs(name);
  return list[list.size() > 1 ? place_.member : 0];
}

Value Block::leaf(const Tensor& tensor) {
  Node node{.primitive = Primitive::input,
            .dtype = tensor.dtype(),
            .name = std::to_string(leaves_.size())};
  for (const std::int64_t extent : tensor.shape().extents()) {
    node.parameters.emplace_back(std::to_string(extent));
  }
  leaves_[node.name] = tensor;
  return {draft_, std::move(node)};
}

Value Block::operator[](std::string_view name) {
  if (place_.cut != Cut::columns) return per_row(name, width());
  const Tensor& matrix = tensor_named(name);
  const Tensor part(matrix.dtype(), {width(), rows()});
  const std::int64_t size = size_of(matrix.dtype());
  for (std::int64_t row = 0; row < width(); ++row) {
    const std::int64_t first = row * matrix.shape().extents().back() + first_row();
    std::memcpy(part.data<std::byte>() + row * rows() * size,
                matrix.data<std::byte>() + first * size, rows() * size);
  }
  return Value::of(Primitive::permute, {leaf(part)}, {1, 0});
}

Value Block::looked_up(std::string_view name,
                       const std::function<std::int64_t(std::int64_t)>& source) {
  const Tensor& table = tensor_named(name);
  const Tensor part(table.dtype(), {rows(), table.shape().extents().back()});
  const std::int64_t bytes = part.bytes() / rows();
  for (std::int64_t row = 0; row < rows(); ++row) {
    std::memcpy(part.data<std::byte>() + row * bytes,
                table.data<std::byte>() + source(first_row() + row) * bytes, bytes);
  }
  return leaf(part);
}

Value Block::per_row(std::string_view name, std::int64_t values) {
  return leaf(part_of(tensor_named(name), first_row() * values, {rows(), values}));
}

Value Block::attribute(std::string_view name) {
  return exactly(call_.real(name));
}

Value Block::exactly(Extended number) {
  return {draft_, {Primitive::pivot, {Value(number).node_in(draft_)}, draft_.compute}};
}

Value Block::iota(std::int64_t count) {
  return {draft_, {Primitive::iota, {}, DType::i64, {std::to_string(count)}}};
}

Value Block::stored(Value value) const {
  const DType storage = call_.dtype();
  return storage == draft_.compute ? value : Value::of(Primitive::store, {value}, {}, storage);
}

void Block::expect(std::string_view output, Value value) {
  if (!call_.has_output(output)) return;
  const std::size_t node = value.node_in(draft_);
  draft_.graph.outputs.push_back({std::string(output), node, call_.output(output).dtype()});
}

BoundGraph Block::finish() {
  return {std::make_shared<Plan>(std::make_shared<Graph>(std::move(draft_.graph)), Sizes()),
          [this](const Node& node) -> const Tensor& { return leaves_.at(node.name); }};
}

Reference staged_reference(const Schema& schema, const std::vector<Stage>& stages,
                           const std::vector<std::string>& given, Edges edges) {
  Reference reference{
      .given = given,
      .instances = {staged_formula<Precise>(stages, edges), staged_formula<Extended>(stages, edges),
                    staged_formula<double>(stages, edges)},
      .is_graph = true};
  for (const OutputSpec& output : schema.outputs) {
    reference.limits.push_back({std::string(output.name)});
  }
  return reference;
}

}  // namespace kernelgate::reference
