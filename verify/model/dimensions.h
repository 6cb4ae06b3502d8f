// What a case's shape, the third field of its id, means to an operator.
#pragma once

#include <memory>
#include <optional>

#include "kernelgate/call.h"
#include "reference/graph/expression.h"
#include "verify/model/tensors.h"

namespace kernelgate::verify {

using reference::Sizes;
struct Signature;

inline double product_of(const Sizes& sizes) {
  double product = 1;
  for (const auto& [name, size] : sizes) {
    product *= static_cast<double>(size);
  }
  return product;
}

/// The shapes of a sweep.
struct ShapeSet {
  /// Empty ones, and those on either side of each vector, tile, group and chunk size.
  std::vector<Shape> edges = {};
  /// Small ones with several vectors and a ragged tail, for crossing with data and attributes.
  std::vector<Shape> ragged = {};
  /// Ragged, and just large enough for two threads.
  Shape threaded = {};
  /// Rows of whole vectors, which on a GPU take part of a warp, a block, and more than a block
  /// holds. Without rows, whole tiles and a part of one.
  std::vector<Shape> whole = {};
  /// Tall, wide, and the sizes of BERT and LLaMA; then larger ones for the full profile.
  std::vector<Shape> large = {};
  std::vector<Shape> larger = {};

  // The rest came with the sweep's second edition.

  /// A few rows of each width that real models have.
  std::vector<Shape> models = {};
  /// The same, of the widths that kernels most often specialise for, and of one that leaves
  /// a tail at every size of vector.
  std::vector<Shape> fast_paths = {};
  /// Those of rank 3 and more. Each is tried with its rows starting at each axis.
  std::vector<Shape> ranked = {};
  /// Where a view differs from a dense tensor: one for each rank from 2.
  std::vector<Shape> viewed = {};
  /// Many rows together with wide ones, for f32, f64, f16 and bf16 in turn.
  std::array<Shape, 4> millions = {};
  /// Past the limits of a GPU's launch, and of counting in f32. Only the full profile has them.
  std::vector<Shape> launch_limits = {};
};

/// Each size, and those on either side of it.
inline std::vector<std::int64_t> around(std::initializer_list<std::int64_t> sizes) {
  std::vector<std::int64_t> result;
  for (const std::int64_t size : sizes) {
    result.insert(result.end(), {size - 1, size, size + 1});
  }
  return result;
}

/// The heads, hidden sizes, MLP sizes and vocabularies of public models.
inline constexpr auto kModelWidths =
    std::to_array<std::int64_t>({48,   80,    96,    112,   160,   192,   320,   384,   576,  640,
                                 896,  1152,  1280,  1536,  2304,  2560,  3072,  3584,  5120, 6144,
                                 7168, 11008, 12288, 14336, 18432, 28672, 32000, 32768, 65536});

class Dimensions {
 public:
  virtual ~Dimensions() = default;

  /// For people: `M, K (a multiple of 2), N`.
  virtual std::string describe() const = 0;

  /// Only the attributes of `call` are read. Throws ArgumentError for a shape that the operator
  /// does not take.
  virtual Sizes sizes_for(const Shape& shape, const Call& call) const = 0;

  // These two take a call whose inputs have passed their checks.
  virtual Shape shape_of(const Call& call) const = 0;
  virtual Sizes sizes_of(const Call& call) const { return sizes_for(shape_of(call), call); }

  /// The shapes of the cases that have a user's tensors, which are `asked` if there are any. Throws
  /// Error if those contradict the tensors.
  virtual std::vector<Shape> shapes_with(const Schema& schema, const Tensors& supplied,
                                         const std::vector<Shape>& asked) const = 0;

  /// Named dimensions have a sweep of their own, and none of these.
  virtual ShapeSet sweep_shapes() const { return {}; }
  /// What stands in for a shape that was chosen with no one operator in mind.
  virtual Shape nearest(const Shape& shape) const { return shape; }

  /// The attribute that names the first axis of a row; empty if there is none.
  virtual std::string axis_attribute() const { return {}; }
};

// In these four, a case has the shape of its main input.

/// `elements`, in a tensor of any rank or in a list of them.
std::shared_ptr<const Dimensions> element_dimensions();

/// `rows` and `columns`, of a tensor of any rank that is flattened at `axis_attribute` and reduced
/// along its rows. Without an attribute, a row is the last axis. The inputs in `per_column` have
/// one element for each column.
std::shared_ptr<const Dimensions> row_dimensions(std::string axis_attribute,
                                                 std::vector<std::string> per_column);

/// The batch `B`, positions `S`, heads `H` and even head size `D` of attention's inputs.
std::shared_ptr<const Dimensions> head_dimensions();

/// `rows` and `columns`, of a matrix that is reduced down its columns.
std::shared_ptr<const Dimensions> column_dimensions();

/// A case's shape is the size of each of the signature's dimensions, in order.
std::shared_ptr<const Dimensions> named_dimensions(std::shared_ptr<const Signature> signature);

}  // namespace kernelgate::verify
