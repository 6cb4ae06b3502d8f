// Writes a graph as a formula: each operation on Values adds a node.
#pragma once

#include "reference/graph/plan.h"

namespace kernelgate::reference {

/// A graph that is being written, in which arithmetic has the type `compute`.
struct Draft {
  Graph graph = {};
  DType compute = DType::f32;
};

/// A node of a Draft, or a number that becomes one when it meets a node.
class Value {
 public:
  Value(Extended number) : number_(number) {}
  /// Adds `node`.
  Value(Draft& draft, Node node);

  std::size_t node_in(Draft& draft) const;

  /// Of the operands, at least one must be a node.
  static Value of(Primitive primitive, const std::vector<Value>& operands,
                  const Extents& parameters = {}, std::optional<DType> dtype = {});

  friend Value operator+(Value a, Value b) { return of(Primitive::add, {a, b}); }
  friend Value operator-(Value a, Value b) { return of(Primitive::subtract, {a, b}); }
  friend Value operator*(Value a, Value b) { return of(Primitive::multiply, {a, b}); }
  friend Value operator/(Value a, Value b) { return of(Primitive::divide, {a, b}); }
  friend Value operator<(Value a, Value b) { return of(Primitive::less, {a, b}); }
  friend Value operator-(Value x) { return of(Primitive::negate, {x}); }
  friend Value matmul(Value a, Value b) { return of(Primitive::matmul, {a, b}); }
  friend Value equal(Value a, Value b) { return of(Primitive::equal, {a, b}); }
  friend Value maximum(Value a, Value b) { return of(Primitive::maximum, {a, b}); }
  friend Value minimum(Value a, Value b) { return -maximum(-a, -b); }
  friend Value where(Value test, Value yes, Value no) {
    return of(Primitive::where, {test, yes, no});
  }

  friend Value abs(Value x) { return of(Primitive::abs, {x}); }
  friend Value exp(Value x) { return of(Primitive::exp, {x}); }
  friend Value log(Value x) { return of(Primitive::log, {x}); }
  friend Value sqrt(Value x) { return of(Primitive::sqrt, {x}); }
  friend Value rsqrt(Value x) { return of(Primitive::rsqrt, {x}); }
  friend Value erfc(Value x) { return of(Primitive::erfc, {x}); }
  friend Value sigmoid(Value x) { return of(Primitive::sigmoid, {x}); }
  friend Value pivot(Value x) { return of(Primitive::pivot, {x}); }
  friend Value cast(Value x, DType dtype) { return of(Primitive::cast, {x}, {}, dtype); }

  // These reduce the last axis to a length of 1.
  friend Value sum(Value x) { return x.reduced(Primitive::sum); }
  friend Value max(Value x) { return x.reduced(Primitive::max); }
  friend Value mean(Value x) { return sum(x) / static_cast<Extended>(x.extents().back()); }

  friend Value reshape(Value x, const Extents& to) { return of(Primitive::reshape, {x}, to); }
  friend Value expand(Value x, const Extents& to) { return of(Primitive::expand, {x}, to); }
  /// Along the last axis.
  Value slice(std::int64_t start, std::int64_t count, std::int64_t step = 1) const;
  friend Value concat(const std::vector<Value>& parts) {
    return of(Primitive::concat, parts, {std::ssize(parts.front().extents()) - 1});
  }

 private:
  Extents extents() const;
  Value reduced(Primitive primitive) const;

  Draft* draft_ = nullptr;
  std::size_t node_ = 0;
  Extended number_ = 0;
};

Value concat(const std::vector<Value>& parts);

}  // namespace kernelgate::reference
