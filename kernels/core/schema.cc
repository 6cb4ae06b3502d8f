#include "kernelgate/schema.h"

#include <cmath>

#include "text/text.h"

namespace kernelgate {
namespace {

std::optional<Scalar> parse_real(std::string_view text) {
  if (const auto integer = parse_number<std::int64_t>(text)) return *integer;
  const auto real = parse_number<double>(text);
  if (!real) return std::nullopt;
  // Past 2^53 a double drops digits that stand before the point, and integer types need them.
  if (std::abs(*real) >= 0x1p53 && text.find_first_of("eE") == std::string_view::npos) {
    if (const auto whole = parse_number<std::int64_t>(split(text, ".").front())) return *whole;
  }
  return *real;
}

std::optional<Scalar> parse_value(const AttributeSpec& spec, std::string_view text) {
  switch (spec.kind) {
    case AttributeKind::boolean:
      if (same_name(text, "true") || text == "1") return true;
      if (same_name(text, "false") || text == "0") return false;
      return std::nullopt;
    case AttributeKind::choice:
      for (std::size_t index = 0; index < spec.choices.size(); ++index) {
        if (same_name(spec.choices[index], text)) return index;
      }
      return std::nullopt;
    case AttributeKind::bits64:
      if (const auto bits = parse_number<std::uint64_t>(text)) return *bits;
      [[fallthrough]];
    case AttributeKind::integer:
      return parse_number<std::int64_t>(text);
    default:
      return parse_real(text);
  }
}

std::string describe_values(const AttributeSpec& spec) {
  switch (spec.kind) {
    case AttributeKind::boolean:
      return "true or false";
    case AttributeKind::choice:
      return "one of " + listed(spec.choices);
    case AttributeKind::bits64:
    case AttributeKind::integer:
      return "a 64-bit integer";
    default:
      return "a number that a double can hold";
  }
}

}  // namespace

namespace detail {

template <class Spec>
void throw_unknown(std::string_view op, const std::vector<Spec>& specs, std::string_view name,
                   std::string_view role) {
  throw ArgumentError(
      op, name, "is not one of its " + std::string(role) + "s: " + listed(specs, &Spec::name));
}

template void throw_unknown(std::string_view, const std::vector<InputSpec>&, std::string_view,
                            std::string_view);
template void throw_unknown(std::string_view, const std::vector<OutputSpec>&, std::string_view,
                            std::string_view);
template void throw_unknown(std::string_view, const std::vector<AttributeSpec>&, std::string_view,
                            std::string_view);

}  // namespace detail

Scalar Schema::parse_attribute(std::string_view attribute, std::string_view text) const {
  const AttributeSpec& spec = attributes[attribute_index(attribute)];
  std::string_view bare = trimmed(text);
  if (bare.starts_with('+') && !bare.starts_with("+-")) bare.remove_prefix(1);
  if (const auto value = parse_value(spec, bare)) return *value;
  throw ArgumentError(name, attribute,
                      "must be " + describe_values(spec) + ", not " + in_quotes(text));
}

std::string Schema::format_attribute(std::string_view attribute, Scalar value) const {
  const AttributeSpec& spec = attributes[attribute_index(attribute)];
  if (!value.is_integer()) return shortest(value.as<double>());
  switch (spec.kind) {
    case AttributeKind::boolean:
      return value.as<bool>() ? "true" : "false";
    case AttributeKind::choice:
      return std::string(spec.choices.at(value.as<std::size_t>()));
    case AttributeKind::bits64:
      return std::to_string(value.as<std::uint64_t>());
    default:
      return std::to_string(value.as<std::int64_t>());
  }
}

}  // namespace kernelgate
