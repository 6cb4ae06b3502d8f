// An operator's arguments over named dimensions, such as a: [M, K] and b: [K, N].
#pragma once

#include <memory>

#include "verify/model/dimensions.h"

namespace kernelgate::verify {

struct Dimension {
  std::string name;
  std::int64_t least = 1;
  std::int64_t multiple_of = 1;

  /// Throws ArgumentError unless it admits `size`.
  void require(std::string_view op, std::int64_t size) const;
  /// The first size from `size` up that it admits.
  std::int64_t rounded_up(std::int64_t size) const {
    return (std::max(size, least) + multiple_of - 1) / multiple_of * multiple_of;
  }
};

struct Argument {
  std::string name;
  /// The dimension along each axis.
  std::vector<std::string> axes;
  /// Without one it has the storage type T, as the first input must.
  std::optional<DType> dtype = {};
  /// For an integer input, the dimension whose positions its elements are; otherwise empty.
  std::string index_into = {};

  TensorType type_for(const Sizes& sizes, DType storage) const;
};

struct Signature {
  std::string name;
  /// A case's shape gives their sizes, in this order.
  std::vector<Dimension> dimensions;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  /// With their defaults. Each is an integer if its default is, and otherwise a real.
  std::vector<std::pair<std::string, Scalar>> attributes = {};

  /// Throws ArgumentError unless the inputs have their types, and agree on sizes that the
  /// dimensions admit.
  Sizes sizes_of(const Call& call) const;
};

/// The schema that holds a call to the signature, and keeps the signature alive. Throws Error for a
/// signature that does not hold together.
std::shared_ptr<const Schema> schema_of(std::shared_ptr<const Signature> signature);

}  // namespace kernelgate::verify
