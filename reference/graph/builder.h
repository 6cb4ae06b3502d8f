// Writes a graph as a formula: each operation on Values adds a node.
#pragma once

#include "reference/graph/graph_reference.h"

namespace kernelgate::reference {

class GraphBuilder;

/// A node of a graph, or a number that becomes one when it meets a node.
class Value {
 public:
  Value(Extended number) : number_(number) {}

  /// Of the operands, at least one must be a node.
  static Value of(std::string_view primitive, const std::vector<Value>& operands,
                  const Extents& parameters = {}, std::optional<DType> dtype = {});

  friend Value operator+(Value a, Value b) { return of("add", {a, b}); }
  friend Value operator-(Value a, Value b) { return of("subtract", {a, b}); }
  friend Value operator*(Value a, Value b) { return of("multiply", {a, b}); }
  friend Value operator/(Value a, Value b) { return of("divide", {a, b}); }
  friend Value operator<(Value a, Value b) { return of("less", {a, b}); }
  friend Value operator-(Value x) { return of("negate", {x}); }
  friend Value matmul(Value a, Value b) { return of("matmul", {a, b}); }
  friend Value equal(Value a, Value b) { return of("equal", {a, b}); }
  friend Value maximum(Value a, Value b) { return of("maximum", {a, b}); }
  friend Value minimum(Value a, Value b) { return -maximum(-a, -b); }
  friend Value where(Value test, Value yes, Value no) { return of("where", {test, yes, no}); }

  friend Value abs(Value x) { return of("abs", {x}); }
  friend Value exp(Value x) { return of("exp", {x}); }
  friend Value log(Value x) { return of("log", {x}); }
  friend Value sqrt(Value x) { return of("sqrt", {x}); }
  friend Value rsqrt(Value x) { return of("rsqrt", {x}); }
  friend Value erfc(Value x) { return of("erfc", {x}); }
  friend Value sigmoid(Value x) { return of("sigmoid", {x}); }
  friend Value pivot(Value x) { return of("pivot", {x}); }
  friend Value cast(Value x, DType dtype) { return of("cast", {x}, {}, dtype); }

  // These reduce the last axis to a length of 1.
  friend Value sum(Value x) { return x.reduced("sum"); }
  friend Value max(Value x) { return x.reduced("max"); }
  friend Value mean(Value x) { return sum(x) / static_cast<Extended>(x.extents().back()); }

  friend Value reshape(Value x, const Extents& to) { return of("reshape", {x}, to); }
  friend Value expand(Value x, const Extents& to) { return of("expand", {x}, to); }
  /// Along the last axis.
  Value slice(std::int64_t start, std::int64_t count, std::int64_t step = 1) const;
  friend Value concat(const std::vector<Value>& parts) {
    return of("concat", parts, {std::ssize(parts.front().extents()) - 1});
  }

 private:
  friend class GraphBuilder;

  Value(GraphBuilder* builder, std::size_t node) : builder_(builder), node_(node) {}
  Extents extents() const;
  Value reduced(std::string_view primitive) const;

  GraphBuilder* builder_ = nullptr;
  std::size_t node_ = 0;
  Extended number_ = 0;
};

Value concat(const std::vector<Value>& parts);

/// Writes the graph of a built-in operator's call. A tensor's name may be an input's, or that of an
/// output which is given and which an earlier Stage has expected.
class GraphBuilder {
 public:
  /// Of each list it takes this member.
  GraphBuilder(const Call& call, std::size_t member);

  const Call& call() const { return call_; }
  // The main input's rows along its last axis, and their length.
  std::int64_t rows() const { return width() > 0 ? main_shape().elements() / width() : 0; }
  std::int64_t width() const { return main_shape().extents().back(); }

  /// A tensor in its own shape, as a vector, and as so many values for each row.
  Value shaped(std::string_view name) { return leaf(tensor(name), tensor(name).shape()); }
  Value flat(std::string_view name) { return flat(tensor(name)); }
  Value flat(const Tensor& tensor) { return leaf(tensor, {tensor.elements()}); }
  Value per_row(std::string_view name, std::int64_t values = 1);
  /// rows × width, and width × rows.
  Value by_rows(std::string_view name) { return per_row(name, width()); }
  Value by_columns(std::string_view name) { return Value::of("permute", {by_rows(name)}, {1, 0}); }
  // These two have no error at any level.
  Value attribute(std::string_view name) { return exactly(call_.real(name)); }
  Value exactly(Extended number) { return pivot(constant(number)); }
  /// 0, 1, … count − 1.
  Value iota(std::int64_t count) { return add("iota", {}, {count}, DType::i64); }
  /// `standard` lets a kernel round it to T.
  Value stored(Value value) const;

  /// Does nothing for an output that the call lacks.
  void expect(std::string_view output, Value value);

  /// The graph of all that has been expected. The builder must outlive it.
  CallGraph finish();

 private:
  friend class Value;

  const Shape& main_shape() const { return tensor(call_.schema().inputs.front().name).shape(); }
  const Tensor& tensor(std::string_view name) const;
  Value leaf(const Tensor& tensor, const Shape& shape);
  Value constant(Extended number);
  std::size_t node_of(Value value);
  /// Without a type, the node has the compute type.
  Value add(std::string_view primitive, const std::vector<Value>& operands,
            const Extents& parameters, std::optional<DType> dtype);

  const Call& call_;
  std::size_t member_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  Tables leaves_;
};

struct Stage {
  void (*formula)(GraphBuilder&);
  /// Whether it runs for each member of the main input, which is a list.
  bool is_for_each_member = false;
  /// False where the rows of an output share their inputs, as in a product. See CallGraph.
  bool are_tiles_independent = true;
};

/// The stages run in order, and each output is expected by one of them.
Reference staged_reference(const std::vector<Stage>& stages,
                           const std::vector<std::string>& given = {}, Edges edges = Edges::judged);

}  // namespace kernelgate::reference
