// An operator's description, from which validation, shape inference, case files and the command
// line all work.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernelgate/scalar.h"
#include "kernelgate/tensor.h"

namespace kernelgate {

class Call;

enum class Presence : std::uint8_t { required, optional, list };

/// An input's type, given the storage type T of the main (first) input and its compute type C.
/// `any` leaves it to the schema's own check.
enum class TypeRule : std::uint8_t {
  storage,
  compute,
  storage_or_compute,
  boolean,
  u8,
  i32,
  any,
  i64
};

/// `like_main` asks of a list that it has the members of the main one, shape for shape.
enum class ShapeRule : std::uint8_t { any, like_main, scalar };

struct InputSpec {
  std::string_view name;
  TypeRule type = TypeRule::storage;
  ShapeRule shape = ShapeRule::any;
  Presence presence = Presence::required;
  /// Whether it may be on the host in a call on a device. An output that replaces it goes with it.
  bool may_be_on_host = false;
  /// Whether a list that is `like_main` may be left out instead.
  bool is_optional_list = false;
};

struct OutputSpec {
  std::string_view name;
  /// The input whose buffer this output may be, if any.
  std::string_view replaces = {};
  /// The type and shape, or nothing if this call has no such output. When null, they are those of
  /// the input that it replaces.
  std::optional<TensorType> (*infer)(const Call&) = nullptr;
  Presence presence = Presence::required;
};

enum class AttributeKind : std::uint8_t {
  real,      ///< Rounded to C; truncated to a 64-bit integer when T is an integer type.
  real_f32,  ///< Rounded to f32, whatever T is.
  integer,
  bits64,  ///< Any 64 bits, written signed or unsigned.
  boolean,
  choice,  ///< One of `choices`, held as its position.
};

/// The values that an attribute may take once rounded. The default is every finite number.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  bool low_included = false;
  double high = std::numeric_limits<double>::infinity();
  bool high_included = false;
};

struct AttributeSpec {
  std::string_view name;
  AttributeKind kind = AttributeKind::real;
  /// Without one the attribute is required.
  std::optional<Scalar> default_value = {};
  Range range = {};
  std::vector<std::string_view> choices = {};
};

namespace detail {

template <class Spec>
[[noreturn]] void throw_unknown(std::string_view op, const std::vector<Spec>& specs,
                                std::string_view name, std::string_view role);

/// Inlined, it compares with a literal's characters directly.
template <class Spec>
[[gnu::always_inline]] inline std::size_t index_of(std::string_view op,
                                                   const std::vector<Spec>& specs,
                                                   std::string_view name, std::string_view role) {
  std::size_t index = 0;
  for (const Spec& spec : specs) {
    if (spec.name.size() == name.size() &&
        (spec.name.data() == name.data() ||
         std::memcmp(spec.name.data(), name.data(), name.size()) == 0))
      return index;
    ++index;
  }
  throw_unknown(op, specs, name, role);
}

}  // namespace detail

struct Schema {
  std::string_view name;
  /// The storage types that the contract covers.
  std::vector<DType> dtypes{kFloatTypes.begin(), kFloatTypes.end()};
  std::vector<InputSpec> inputs;
  std::vector<AttributeSpec> attributes = {};
  std::vector<OutputSpec> outputs;
  /// Rules that span arguments. It runs after each input and attribute has passed its own.
  void (*check)(const Call&) = nullptr;

  /// The position of an argument. An unknown name throws ArgumentError, listing the known ones.
  std::size_t input_index(std::string_view input) const {
    return detail::index_of(name, inputs, input, "input");
  }
  std::size_t output_index(std::string_view output) const {
    return detail::index_of(name, outputs, output, "output");
  }
  std::size_t attribute_index(std::string_view attribute) const {
    return detail::index_of(name, attributes, attribute, "attribute");
  }

  /// Reads an attribute's text (`1e-05`, `inf`, `true`, a choice's name), or throws ArgumentError.
  Scalar parse_attribute(std::string_view attribute, std::string_view text) const;
  /// The shortest text that parse_attribute reads back as `value`.
  std::string format_attribute(std::string_view attribute, Scalar value) const;
};

}  // namespace kernelgate
