// Generated data. Each element is a pure function of a key and its index, made from Philox with
// correctly rounded arithmetic alone, so it is the same on every machine.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kernelgate/tensor.h"

namespace kernelgate::verify {

/// The runs of elements that an operator reduces: `length` of them, `stride` apart.
struct Runs {
  std::int64_t length = 1;
  std::int64_t stride = 1;

  /// The number of the run that holds an element.
  std::int64_t run_of(std::int64_t index) const {
    return index / (length * stride) * stride + index % stride;
  }
};

class Element;

struct Pattern {
  enum class Kind : std::uint8_t {
    random,     ///< Finite, and so varied that its roundings are nearly independent.
    patterned,  ///< Its values repeat or cancel, or some are not finite.
    extreme,    ///< It goes to the edge of a type's range or precision.
  };

  std::string_view name;
  double (*value)(const Element&);
  Kind kind = Kind::patterned;
};

/// The first is the ordinary one.
std::span<const Pattern> patterns_for(DType dtype);

/// For an operator that may be anything: all those but the ordinary one, and some more. The most
/// telling come first.
std::vector<const Pattern*> hard_patterns(DType dtype);
/// Those, and the ones that put special values in the middle or at both ends of a run.
std::vector<const Pattern*> hard_and_corner_patterns(DType dtype);

/// Those whose values a quantiser must round as ties.
std::span<const Pattern> tie_patterns(DType dtype);
/// Mostly zeros, and rising values.
std::span<const Pattern> structured_patterns(DType dtype);
/// Throws Error, listing the names, if there is none.
const Pattern& pattern_named(DType dtype, std::string_view name);

Tensor generate(const TensorType& type, const Pattern& pattern, Runs runs, std::uint64_t key);

/// A tensor of function(z), with z near a standard normal and within ±√12.
Tensor generate(const TensorType& type, double (*function)(double), std::uint64_t key);

/// A u8 tensor whose elements are 1 with the given chance.
Tensor generate_mask(const Shape& shape, double chance, std::uint64_t key);

/// Integers that are uniform in [0, end).
Tensor generate_indices(const TensorType& type, std::int64_t end, std::uint64_t key);

/// A floating-point tensor times a factor, rounded.
Tensor scaled(const Tensor& tensor, double factor);

/// `tensor` in another type: rounded if that is a floating-point one. Otherwise each value must fit
/// exactly, or it throws Error.
Tensor convert(const Tensor& tensor, DType dtype);

}  // namespace kernelgate::verify
