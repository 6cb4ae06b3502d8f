// An operator's arguments over named dimensions, such as a: [M, K] and b: [K, N].
#pragma once

#include <functional>
#include <memory>

#include "verify/model/dimensions.h"

namespace kernelgate::verify {

using reference::Expression;

struct Dimension {
  std::string name;
  std::int64_t least = 1;
  std::int64_t multiple_of = 1;
  /// If there are any, the only sizes that it has, in rising order.
  std::vector<std::int64_t> sizes = {};

  /// Throws ArgumentError unless it admits `size`.
  void require(std::string_view op, std::int64_t size) const;
  /// The first size from `size` up that it admits, or else its last.
  std::int64_t rounded_up(std::int64_t size) const;
};

/// The values of an input: from `low` up to `high`, which is left out.
struct ValueRange {
  Expression low;
  Expression high;
};

/// The other values that an integer example may have, from `low` up to `high`, which is left out.
struct Variation {
  std::int64_t low = 0;
  std::int64_t high = 0;
  /// So many elements in a row must all differ; 0 if they may repeat.
  std::int64_t distinct = 0;
  bool is_sorted = false;
};

/// What an integer input's values stand for, which says how a sweep may change them.
enum class Role : std::uint8_t {
  none,
  /// Any element may take another's value.
  indices,
  /// Any row may take another's values, which must differ within it.
  index_rows,
  /// Where each segment ends, perhaps after a leading 0.
  offsets,
  /// The sizes of segments, whose sum is fixed.
  counts,
  /// The sizes of segments, each of which may be shorter.
  lengths
};

struct Argument {
  std::string name;
  std::vector<Expression> axes = {};
  /// Without one it has the storage type T, as the first input must.
  std::optional<DType> dtype = {};
  std::optional<ValueRange> range = {};
  /// Further values outside the range, such as a label that is ignored.
  std::vector<Expression> also = {};
  bool is_optional = false;
  /// Whether Signature::infer gives its type and shape, in place of `axes` and `dtype`.
  bool is_inferred = false;
  /// For an output, the input whose buffer it may be.
  std::string replaces = {};
  /// An input's own values. An integer input has others only if it is `varied`.
  Tensor example = {};
  std::optional<Variation> varied = {};
  Role role = Role::none;
  /// Whether it stands for a Python number or list, and so gets no data pattern and no layout.
  bool is_plain = false;

  TensorType type_for(const Sizes& sizes, DType storage) const;
};

struct Attribute {
  std::string name;
  /// As a case's id spells them. The first is the default, and the sweep tries each.
  std::vector<std::string> values;
  AttributeKind kind = AttributeKind::real;
};

struct Signature {
  std::string name;
  /// A case's shape gives their sizes, in this order.
  std::vector<Dimension> dimensions;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  std::vector<Attribute> attributes = {};
  /// The storage types T.
  std::vector<DType> dtypes{kFloatTypes.begin(), kFloatTypes.end()};
  /// An inferred argument's type, or nothing if this call lacks the argument. Unless the operator
  /// is traced for each case, it reads only the attributes, the type T, and which inputs there are.
  std::function<std::optional<TensorType>(const Call&, const Sizes&, std::string_view)> infer = {};
  /// The dimension, if any, on whose size and other rows no row's bits may depend.
  std::string invariant = {};
  /// Whether a user's function draws the inputs. Their shapes are then free: an axis names the
  /// dimension that it usually equals, or is 0. A range only guides the data patterns.
  bool is_drawn = false;

  std::optional<TensorType> type_of(const Argument& argument, const Call& call,
                                    const Sizes& sizes) const {
    return argument.is_inferred ? infer(call, sizes, argument.name)
                                : argument.type_for(sizes, call.dtype());
  }

  /// The inputs whose gradients autograd takes. That of `x` is the output `dx`.
  std::vector<std::string> differentiated() const;

  /// The sizes that the shapes of some inputs imply, which may be fewer than all.
  Sizes sizes_implied_by(const std::vector<std::pair<const Argument*, Shape>>& shapes) const;
  /// Throws ArgumentError for an input of the wrong rank.
  Sizes sizes_implied_by(const Call& call) const;

  /// Throws ArgumentError unless the inputs have their types, and agree on sizes that the
  /// dimensions admit.
  Sizes sizes_of(const Call& call) const;
};

/// The schema that holds a call to the signature, and keeps the signature alive. Throws Error for a
/// signature that does not hold together.
std::shared_ptr<const Schema> schema_of(std::shared_ptr<const Signature> signature);

}  // namespace kernelgate::verify
