#include "text/text.h"
#include "verify/model/signature.h"

namespace kernelgate::verify {
namespace {

/// A Schema's hooks are plain functions, which find the signature through the call's schema.
struct SignatureSchema : Schema {
  std::shared_ptr<const Signature> signature;
};

const Signature& signature_of(const Call& call) {
  return *static_cast<const SignatureSchema&>(call.schema()).signature;
}

template <std::size_t kOutput>
std::optional<TensorType> infer_output(const Call& call) {
  const Signature& signature = signature_of(call);
  return signature.type_of(signature.outputs[kOutput], call, signature.sizes_of(call));
}

/// As many as a Call has room for.
constexpr std::size_t kMostArguments = 64;
constexpr auto kInferOutput = []<std::size_t... kOutputs>(std::index_sequence<kOutputs...>) {
  return std::array{&infer_output<kOutputs>...};
}(std::make_index_sequence<kMostArguments>());

/// Names go into case ids, file names and postfix expressions.
bool is_plain_name(std::string_view name) {
  constexpr std::size_t kLongest = 64;
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && name.size() <= kLongest && std::ranges::all_of(name, is_plain);
}

// Each of these says why the signature does not hold together, and is empty if it does.

std::string flaw_in_names(const Signature& signature) {
  std::vector<std::string> names;
  for (const auto* arguments : {&signature.inputs, &signature.outputs}) {
    std::ranges::transform(*arguments, std::back_inserter(names), &Argument::name);
  }
  for (const auto& [name, values, kind] : signature.attributes) {
    names.push_back(name);
    if (name == "op" || name == "format" || name == "switches" || name == "defined") {
      return "case files have their own use for " + in_quotes(name) + "; rename that attribute";
    }
    const auto breaks_ids = [](const std::string& value) {
      return value.empty() || value.starts_with('@') || value.find('/') != std::string::npos;
    };
    if (values.empty() || std::ranges::any_of(values, breaks_ids))
      return name + " needs values, each without a slash";
  }
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) return "two arguments are called " + name;
  }
  names.push_back(signature.name);
  std::ranges::transform(signature.dimensions, std::back_inserter(names), &Dimension::name);
  const auto odd = std::ranges::find_if_not(names, is_plain_name);
  return odd == names.end() ? "" : in_quotes(*odd) + " is not 1 to 64 letters, digits and '_'";
}

std::string flaw_in_argument(const Signature& signature, const Argument& argument) {
  std::vector<Expression> used = argument.axes;
  used.insert(used.end(), argument.also.begin(), argument.also.end());
  if (argument.range) used.insert(used.end(), {argument.range->low, argument.range->high});
  for (const Expression& expression : used) {
    for (const std::string& name : expression.names()) {
      if (std::ranges::count(signature.dimensions, name, &Dimension::name) == 1) continue;
      return argument.name + " needs one dimension called " + name;
    }
  }
  const bool replaces_nothing =
      std::ranges::count(signature.inputs, argument.replaces, &Argument::name) == 0;
  return !argument.replaces.empty() && replaces_nothing ? "there is no input " + argument.replaces
                                                        : "";
}

std::string flaw_in_dimensions(const Signature& signature) {
  std::vector<std::pair<const Argument*, Shape>> shapes;
  for (const Argument& input : signature.inputs) {
    if (input.is_optional) continue;
    shapes.emplace_back(&input, Shape(std::vector<std::int64_t>(input.axes.size(), 1)));
  }
  const Sizes implied = signature.sizes_implied_by(shapes);
  for (const auto& [name, least, multiple_of, sizes] : signature.dimensions) {
    if (!implied.contains(name) && !signature.is_drawn) {
      return "no input has dimension " + name + ", so that its size can be told from the shapes";
    }
    constexpr std::int64_t kLargest = std::int64_t{1} << 40;
    const bool is_sound = least >= 0 && least < kLargest && multiple_of >= 1 &&
                          multiple_of < kLargest && std::ranges::is_sorted(sizes);
    if (!is_sound) return name + " has no sizes, or they are not in rising order";
  }
  return {};
}

std::string flaw_in(const Signature& signature) {
  const auto& [name, dimensions, inputs, outputs, attributes, dtypes, infer, invariant, is_drawn] =
      signature;
  if (!invariant.empty() && std::ranges::count(dimensions, invariant, &Dimension::name) == 0)
    return "invariant must name a dimension, and there is no " + in_quotes(invariant);
  if (inputs.empty() || outputs.empty() || dtypes.empty() || inputs.front().dtype ||
      inputs.front().is_optional || inputs.front().is_inferred) {
    return "it needs an output, and a first input of the storage type";
  }
  if (std::max({inputs.size(), outputs.size(), attributes.size()}) > kMostArguments ||
      dimensions.size() > Shape::kMaxRank) {
    return "it may have " + std::to_string(kMostArguments) + " arguments of each kind, and " +
           std::to_string(Shape::kMaxRank) + " dimensions";
  }
  for (const auto* arguments : {&inputs, &outputs}) {
    for (const Argument& argument : *arguments) {
      if (std::string flaw = flaw_in_argument(signature, argument); !flaw.empty()) return flaw;
    }
  }
  const std::string flaw = flaw_in_names(signature);
  return flaw.empty() ? flaw_in_dimensions(signature) : flaw;
}

void add_attribute(const Attribute& attribute, Schema& schema) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  AttributeSpec& spec = schema.attributes.emplace_back(
      AttributeSpec{attribute.name, attribute.kind, {}, {-kInfinity, true, kInfinity, true}});
  if (attribute.kind == AttributeKind::choice) {
    spec.choices.assign(attribute.values.begin(), attribute.values.end());
  }
  // Backwards, so that each is checked and the first stays.
  for (auto value = attribute.values.rbegin(); value != attribute.values.rend(); ++value) {
    spec.default_value = schema.parse_attribute(attribute.name, *value);
  }
}

}  // namespace

std::shared_ptr<const Schema> schema_of(std::shared_ptr<const Signature> signature) {
  if (const std::string flaw = flaw_in(*signature); !flaw.empty()) {
    throw Error("cannot define " + signature->name + ": " + flaw);
  }
  auto schema = std::make_shared<SignatureSchema>();
  schema->name = signature->name;
  schema->dtypes = signature->dtypes;
  for (const Argument& input : signature->inputs) {
    schema->inputs.push_back(
        {.name = input.name,
         .type = input.dtype || input.is_inferred ? TypeRule::any : TypeRule::storage,
         .presence = input.is_optional ? Presence::optional : Presence::required});
  }
  for (const Argument& output : signature->outputs) {
    schema->outputs.push_back({output.name, output.replaces, kInferOutput[schema->outputs.size()]});
  }
  for (const Attribute& attribute : signature->attributes) {
    add_attribute(attribute, *schema);
  }
  schema->check = [](const Call& call) { signature_of(call).sizes_of(call); };
  schema->signature = std::move(signature);
  return schema;
}

}  // namespace kernelgate::verify
