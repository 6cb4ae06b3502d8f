#include "verify/files/definition_records.h"

#include <fmt/format.h>

#include <boost/algorithm/hex.hpp>

#include "text/text.h"

namespace kernelgate {

using reports::Archive;

constexpr std::array<std::string_view, 6> kAttributeKindNames{"real",   "real_f32", "integer",
                                                              "bits64", "boolean",  "choice"};

constexpr const auto& names_of(AttributeKind /*any*/) {
  return kAttributeKindNames;
}

void describe(Archive& archive, DType& dtype) {
  std::string name(name_of(dtype));
  archive.value(name);
  dtype = parse_dtype(name);
}

void describe(Archive& archive, Tensor& tensor) {
  DType dtype = DType::f32;
  std::vector<std::int64_t> shape;
  std::string hex;
  if (!archive.is_reading()) {
    dtype = tensor.dtype();
    shape.assign(tensor.shape().extents().begin(), tensor.shape().extents().end());
    boost::algorithm::hex_lower(tensor.data<char>(), tensor.data<char>() + tensor.bytes(),
                                std::back_inserter(hex));
  }
  archive.required("dtype", dtype);
  archive.required("shape", shape);
  archive.required("hex", hex);
  if (!archive.is_reading()) return;
  const TensorType type{dtype, Shape(shape)};
  const auto is_digit = [](unsigned char c) { return std::isxdigit(c) != 0; };
  archive.expect("hex", std::ssize(hex) == 2 * type.bytes() && std::ranges::all_of(hex, is_digit),
                 "two hexadecimal digits for each byte of the tensor");
  tensor = Tensor(dtype, type.shape);
  boost::algorithm::unhex(hex, tensor.data<char>());
}

namespace reference {

void describe(Archive& archive, Expression& expression) {
  std::string text = expression.text();
  archive.value(text);
  expression = text;
}

void describe(Archive& archive, Node& node) {
  auto& [primitive, operands, dtype, parameters, name, origin] = node;
  std::string primitive_name(archive.is_reading() ? "" : primitive->name);
  archive.required("primitive", primitive_name);
  primitive = primitive_named(primitive_name);
  archive.optional("operands", operands, !operands.empty());
  archive.required("dtype", dtype);
  archive.optional("parameters", parameters, !parameters.empty());
  archive.optional("name", name, !name.empty());
  archive.optional("step", origin, !origin.empty());
}

void describe(Archive& archive, GraphOutput& output) {
  auto& [name, node, dtype] = output;
  archive.required("name", name);
  archive.required("node", node);
  archive.required("dtype", dtype);
}

}  // namespace reference

namespace verify {

constexpr std::array<std::string_view, 6> kRoleNames{"none",    "indices", "index_rows",
                                                     "offsets", "counts",  "lengths"};

constexpr const auto& names_of(Role /*any*/) {
  return kRoleNames;
}

void describe(Archive& archive, Dimension& dimension) {
  auto& [name, least, multiple_of, sizes] = dimension;
  archive.required("name", name);
  archive.optional("least", least, least != 1);
  archive.optional("multiple_of", multiple_of, multiple_of != 1);
  archive.optional("sizes", sizes, !sizes.empty());
}

void describe(Archive& archive, ValueRange& range) {
  auto& [low, high] = range;
  archive.required("low", low);
  archive.required("high", high);
}

void describe(Archive& archive, Variation& variation) {
  auto& [low, high, distinct, is_sorted] = variation;
  archive.required("low", low);
  archive.required("high", high);
  archive.optional("distinct", distinct, distinct > 0);
  archive.optional("sorted", is_sorted, is_sorted);
  archive.expect("high", high - low >= std::max<std::int64_t>(distinct, 1), "far enough above low");
}

void describe(Archive& archive, Argument& argument) {
  auto& [name, axes, dtype, range, also, is_optional, is_inferred, replaces, example, varied, role,
         is_plain] = argument;
  archive.required("name", name);
  archive.optional("inferred", is_inferred, is_inferred);
  if (!is_inferred) archive.required("axes", axes);
  archive.optional("dtype", dtype);
  archive.optional("range", range);
  archive.optional("also", also, !also.empty());
  archive.optional("optional", is_optional, is_optional);
  archive.optional("replaces", replaces, !replaces.empty());
  // A floating-point example is data for one case, and no part of the operator.
  archive.optional("values", example, example.defined() && !is_float(example.dtype()));
  archive.optional("varied", varied);
  archive.optional("role", role, role != Role::none);
  archive.optional("plain", is_plain, is_plain);
}

void describe(Archive& archive, Attribute& attribute) {
  auto& [name, values, kind] = attribute;
  archive.required("name", name);
  archive.required("kind", kind);
  archive.required("values", values);
}

void describe(Archive& archive, Trace& trace) {
  constexpr std::size_t kMostNodes = 1000000;
  auto& [variant, conditions, graph] = trace;
  auto& [dtype, attributes, absent] = variant;
  archive.required("dtype", dtype);
  archive.optional("attributes", attributes, !attributes.empty());
  archive.optional("absent", absent, !absent.empty());
  archive.optional("conditions", conditions, !conditions.empty());
  archive.required("nodes", graph.nodes);
  archive.expect("nodes", graph.nodes.size() <= kMostNodes,
                 fmt::format("within the limit of {} nodes", kMostNodes));
  archive.required("outputs", graph.outputs);
  archive.expect("outputs", !graph.outputs.empty(), "a list of one or more");
}

void describe(Archive& archive, DefinitionRecord& record) {
  constexpr std::int64_t kFormat = 1;
  if (!archive.has("definition_format", true))
    throw Error("it is not a definition, such as Definition.save writes");
  std::int64_t format = kFormat;
  archive.required("definition_format", format);
  if (format != kFormat) {
    throw Error(fmt::format("it has definition format {}, and this kernelgate reads format {}{}",
                            format, kFormat,
                            format > kFormat ? ". It takes a newer kernelgate" : ""));
  }
  auto& [signature, allow, tables, traces] = record;
  auto& [name, dimensions, inputs, outputs, attributes, dtypes, infer, invariant, is_drawn] =
      signature;
  archive.required("name", name);
  archive.required("dtypes", dtypes);
  archive.required("dimensions", dimensions);
  archive.required("inputs", inputs);
  archive.required("outputs", outputs);
  archive.optional("attributes", attributes);
  archive.optional("invariant", invariant, !invariant.empty());
  archive.optional("drawn", is_drawn, is_drawn);
  archive.optional("allow", allow);
  archive.optional("tables", tables, !tables.empty());
  archive.required("traces", traces);
}

}  // namespace verify
}  // namespace kernelgate
