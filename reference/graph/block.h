// The references of built-in operators that are graphs. A call is cut into blocks that do not
// depend on each other, so that the memory which a reference takes does not grow with the call.
#pragma once

#include "reference/graph/graph_reference.h"
#include "reference/graph/value.h"

namespace kernelgate::reference {

/// What a Block holds of each tensor that has the main input's shape.
enum class Cut : std::uint8_t {
  elements,  ///< Some elements of one member, as rows of width 1.
  rows,      ///< Some rows along the last axis.
  columns,   ///< Some columns, each as a row.
  none,      ///< One block for the call, which names the tensors that it takes.
};

/// A formula's view of one block. A tensor's name may be an input's, or that of an output which is
/// given and which an earlier Stage has expected.
class Block {
 public:
  struct Place {
    Cut cut;
    std::size_t member;
    /// Its first row and their number, and the length of a row.
    std::int64_t first;
    std::int64_t rows;
    std::int64_t width;
  };

  Block(const Call& call, const Place& place);

  const Call& call() const { return call_; }
  std::int64_t first_row() const { return place_.first; }
  std::int64_t rows() const { return place_.rows; }
  std::int64_t width() const { return place_.width; }

  /// rows × width.
  Value operator[](std::string_view name);
  /// rows × the length of the tensor's own last axis. Row r is the tensor's row source(r).
  Value looked_up(std::string_view name, const std::function<std::int64_t(std::int64_t)>& source);
  /// The block's part of a tensor that has so many values for each row.
  Value per_row(std::string_view name, std::int64_t values = 1);
  /// All of a tensor, in its own shape.
  Value shaped(std::string_view name) { return leaf(tensor_named(name)); }
  /// The same, as a vector.
  Value whole(std::string_view name) { return whole(tensor_named(name)); }
  Value whole(const Tensor& tensor) { return leaf(part_of(tensor, 0, {tensor.elements()})); }
  // These two have no error at any level.
  Value attribute(std::string_view name);
  Value exactly(Extended number);
  /// 0, 1, … count − 1.
  Value iota(std::int64_t count);
  /// `standard` lets a kernel round it to T.
  Value stored(Value value) const;

  /// Does nothing for an output that the call lacks.
  void expect(std::string_view output, Value value);

  /// The graph of all that has been expected. The block must outlive it.
  BoundGraph finish();

 private:
  static Tensor part_of(const Tensor& tensor, std::int64_t first, const Shape& shape);
  const Tensor& tensor_named(std::string_view name) const;
  Value leaf(const Tensor& tensor);

  const Call& call_;
  Place place_;
  Draft draft_;
  Tables leaves_;
};

struct Stage {
  Cut cut;
  void (*formula)(Block&);
};

/// The stages run in order, and each output is expected by one of them.
Reference staged_reference(const Schema& schema, const std::vector<Stage>& stages,
                           const std::vector<std::string>& given = {}, Edges edges = Edges::judged);

}  // namespace kernelgate::reference
