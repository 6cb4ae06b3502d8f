#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "kernelgate/schema.h"

namespace kernelgate {

/// One operator's inputs, attributes and outputs, by name. A Call refers to the tensors that it
/// is given, which must outlive it. It allocates nothing, and can be run many times.
class Call {
 public:
  explicit Call(const Schema& schema);

  Call& set_input(std::string_view name, std::span<const Tensor> list) {
    inputs_.set(schema_->input_index(name), list);
    return *this;
  }
  /// A null pointer leaves an optional input out.
  Call& set_input(std::string_view name, const Tensor* tensor) {
    return set_input(name, std::span(tensor, tensor != nullptr ? 1 : 0));
  }
  Call& set_input(std::string_view name, const Tensor& tensor) { return set_input(name, &tensor); }
  Call& set_input(std::string_view name, Tensor&& temporary) = delete;

  Call& set_output(std::string_view name, std::span<Tensor> list) {
    outputs_.set(schema_->output_index(name), list);
    return *this;
  }
  /// A null pointer leaves an optional output out.
  Call& set_output(std::string_view name, Tensor* tensor) {
    return set_output(name, std::span(tensor, tensor != nullptr ? 1 : 0));
  }
  Call& set_output(std::string_view name, Tensor& tensor) { return set_output(name, &tensor); }

  Call& set_attribute(std::string_view name, Scalar value) {
    attributes_.set(schema_->attribute_index(name), value);
    return *this;
  }
  /// Sets an attribute from its text, such as a choice's name. Being a template, it does not take
  /// a literal 0 for a null string.
  template <std::convertible_to<std::string_view> Text>
  Call& set_attribute(std::string_view name, const Text& text) {
    return set_attribute(name, schema_->parse_attribute(name, text));
  }

  /// Throws ArgumentError unless the inputs and attributes meet the contract.
  void check_inputs() const;

  /// Checks the inputs, and gives the type and shape of an output (of its `member`, for a list),
  /// or nothing if this call does not produce it.
  std::optional<TensorType> infer_output(std::string_view name, std::size_t member = 0) const;

  // What kernels read. All but schema(), inputs() and outputs() need a call that passed its checks.

  const Schema& schema() const { return *schema_; }
  /// The storage type T.
  DType dtype() const {
    return inputs_[0].empty() ? dtype_of_empty_list() : inputs_[0].front().dtype();
  }

  std::span<const Tensor> inputs(std::string_view name) const {
    return inputs_[schema_->input_index(name)];
  }
  std::span<Tensor> outputs(std::string_view name) const {
    return outputs_[schema_->output_index(name)];
  }
  bool has_input(std::string_view name) const { return !inputs(name).empty(); }
  bool has_output(std::string_view name) const { return !outputs(name).empty(); }
  const Tensor& input(std::string_view name) const { return inputs(name).front(); }
  const Tensor& output(std::string_view name) const { return outputs(name).front(); }

  /// A real attribute, rounded as the contract says.
  double real(std::string_view name) const { return rounded(schema_->attribute_index(name)); }
  std::int64_t integer(std::string_view name) const {
    return attribute(schema_->attribute_index(name)).as<std::int64_t>();
  }
  bool flag(std::string_view name) const { return integer(name) != 0; }

 private:
  friend class Validator;
  static constexpr std::size_t kMaxArguments = 64;

  /// An array that is not cleared, which would take a sixth of a small call's time.
  template <class Value>
  class Slots {
   public:
    Slots() {}  // NOLINT(modernize-use-equals-default): the union would make that deleted.

    bool has(std::size_t index) const { return (present_ >> index & 1) != 0; }
    Value operator[](std::size_t index) const { return has(index) ? values_[index] : Value(); }
    /// For one that it has.
    const Value& held(std::size_t index) const { return values_[index]; }
    void set(std::size_t index, Value value) {
      std::construct_at(values_ + index, value);
      present_ |= std::uint64_t{1} << index;
    }

   private:
    std::uint64_t present_ = 0;
    union {
      Value values_[kMaxArguments];  // NOLINT(readability-identifier-naming): it is private.
    };
  };

  DType dtype_of_empty_list() const;
  [[noreturn]] void refuse_missing(std::size_t attribute) const;

  const Scalar& attribute(std::size_t index) const {
    if (attributes_.has(index)) return attributes_.held(index);
    const std::optional<Scalar>& value = schema_->attributes[index].default_value;
    if (!value) refuse_missing(index);
    return *value;
  }
  double rounded(std::size_t index) const {
    const bool wide =
        dtype() == DType::f64 && schema_->attributes[index].kind == AttributeKind::real;
    return wide ? attribute(index).as<double>() : double{attribute(index).as<float>()};
  }

  const Schema* schema_;
  Slots<std::span<const Tensor>> inputs_;
  Slots<std::span<Tensor>> outputs_;
  Slots<Scalar> attributes_;
};

}  // namespace kernelgate
