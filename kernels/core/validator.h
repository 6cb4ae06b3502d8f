#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kernelgate/backend.h"
#include "kernelgate/call.h"
#include "kernelgate/error.h"

namespace kernelgate {

/// An argument's name, with the member's position if it is a list: `xs.2`.
template <class Spec>
std::string member_name(const Spec& spec, std::size_t member) {
  const std::string name(spec.name);
  return spec.presence == Presence::list ? name + "." + std::to_string(member) : name;
}

inline std::string must_be(std::string_view expected, std::string_view actual) {
  return "must be " + std::string(expected) + ", not " + std::string(actual);
}

/// Holds a Call to its schema. Each check throws ArgumentError, and writes nothing.
class Validator {
 public:
  explicit Validator(const Call& call)
      : call_(call), schema_(call.schema()), dtype_(call.dtype()) {}

  /// The types and shapes of the inputs, the attributes, and the schema's own rules.
  void check_inputs() const;

  // The rest need inputs that have passed.

  std::optional<TensorType> output_type(std::size_t output, std::size_t member) const;
  /// That each output is present and, if defined, has the right type and shape.
  void check_outputs() const;
  /// That tensors are off `device`, and outputs overlap, only where the contract allows it.
  void check_memory(Device device) const;
  void allocate_undefined_outputs(const Backend& backend) const;

 private:
  bool stays_on_host(const InputSpec& spec) const;
  bool stays_on_host(const OutputSpec& spec) const;
  void check_input(std::size_t input, std::size_t member) const;
  void check_attribute(std::size_t attribute) const;
  void check_output(std::size_t output, std::size_t member, const TensorType& expected) const;

  template <class Spec>
  [[noreturn]] void refuse(const Spec& spec, std::size_t member, const std::string& problem) const {
    throw ArgumentError(schema_.name, member_name(spec, member), problem);
  }

  const Call& call_;
  const Schema& schema_;
  DType dtype_;
};

/// The type that `rule` asks for when the storage type is `storage`.
DType type_under(TypeRule rule, DType storage);

/// For a schema's own rules: throws ArgumentError unless the input, if present, has `shape`.
void require_shape(const Call& call, std::string_view input, const Shape& shape);

}  // namespace kernelgate
