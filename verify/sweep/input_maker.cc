#include "verify/sweep/input_maker.h"

#include <fmt/format.h>

#include <ranges>

#include "reference/numbers/formats.h"
#include "text/hash.h"
#include "text/text.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/named_inputs.h"

namespace kernelgate::verify {
namespace {

// Boost.Multiprecision is far slower than the built-in types, so it gets the small cases.
constexpr double kSmallCase = 256;
constexpr double kSmallExtremeCase = 4096;

template <class Spec>
const Spec* find_spec(const std::vector<Spec>& specs, std::string_view name) {
  const auto found = std::ranges::find(specs, name, &Spec::name);
  return found == specs.end() ? nullptr : &*found;
}

template <class Spec>
bool is_optional(const Spec* spec) {
  return spec != nullptr && spec->presence == Presence::optional;
}

/// `0.1f` is the f32 nearest to 0.1. Gives nothing for any other form.
std::optional<double> parse_single(std::string_view text) {
  if (!text.ends_with('f') || text.ends_with("inf")) return std::nullopt;
  return parse_number<float>(text.substr(0, text.size() - 1));
}

/// Whether the operator or one of its multi-call tests reads this switch.
bool is_operator_switch(const Operator& op, std::string_view name) {
  return (name.starts_with("no_") && is_optional(find_spec(op.schema->inputs, name.substr(3)))) ||
         std::ranges::count(op.cases.switches, name) != 0 ||
         multi_call_test_named(op, name) != nullptr;
}

/// A case's attributes and placement alone.
CaseInputs without_inputs(const Case& description) {
  CaseInputs inputs{.op = description.op,
                    .precise_operations = description.data->kind == Pattern::Kind::extreme
                                              ? kSmallExtremeCase
                                              : kSmallCase};
  const Schema& schema = description.schema();
  // Defaults are rounded to f32, so that a kernel whose attributes are floats gets them exactly.
  for (const AttributeSpec& spec : schema.attributes) {
    if (!spec.default_value || spec.default_value->is_integer()) continue;
    inputs.attributes[std::string(spec.name)] =
        static_cast<double>(spec.default_value->as<float>());
  }
  for (const auto& [name, value] : description.options) {
    if (value.empty()) {
      if (inputs.apply_switch(name) || is_operator_switch(*description.op, name)) continue;
      throw Error(std::string(schema.name) + " has no switch " + in_quotes(name));
    }
    const bool is_supplied = value.starts_with('@') && find_spec(schema.inputs, name) != nullptr;
    if (is_supplied || is_scalar_input(schema, name)) continue;
    const std::optional<double> single = parse_single(value);
    inputs.attributes[name] = single ? Scalar(*single) : schema.parse_attribute(name, value);
  }
  return inputs;
}

bool repeats_values(const Case& description) {
  return std::ranges::any_of(
      std::array{kSkewedIndices, kSameIndices, kAtThresholds},
      [&](std::string_view name) { return description.options.contains(name); });
}

/// A view of each slice along the first axis.
std::vector<Tensor> slices_of(const Tensor& whole) {
  const std::span<const std::int64_t> extents = whole.shape().extents();
  if (extents.empty() || extents.front() == 0) return {whole};
  const TensorType row{whole.dtype(), Shape(extents.subspan(1))};
  const auto owner = std::make_shared<Tensor>(whole);
  std::vector<Tensor> rows;
  rows.reserve(extents.front());
  for (std::int64_t index = 0; index < extents.front(); ++index) {
    rows.emplace_back(whole.data<std::byte>() + index * row.bytes(), row, Device::host, owner);
  }
  return rows;
}

}  // namespace

bool is_scalar_input(const Schema& schema, std::string_view name) {
  const InputSpec* input = find_spec(schema.inputs, name);
  return input != nullptr && input->shape == ShapeRule::scalar;
}

void make_main_input(InputMaker& make) {
  const auto columns = make.sizes().find("columns");
  make.data(make.inputs().schema().inputs.front().name, make.storage(),
            columns == make.sizes().end() ? std::nullopt : std::optional(Runs{columns->second}));
}

OptionChoices corners_at_each_batch(std::string_view rest) {
  OptionChoices corners;
  for (const int batch : {24, 30, 32, 36, 48, 64, 110, 128, 256}) {
    for (const int length : {batch, batch + 1}) {
      corners.push_back(fmt::format("{}x12/{}/tensor_per_row", length, rest));
    }
  }
  return corners;
}

std::string fingerprint(std::span<const Tensor> tensors) {
  std::uint64_t hash = 0;
  for (const Tensor& tensor : tensors) {
    hash = stable_hash(std::string(name_of(tensor.dtype())) + to_string(tensor.shape()), hash);
    hash = stable_hash({tensor.data<char>(), static_cast<std::size_t>(tensor.bytes())}, hash);
  }
  return fmt::format("@{:08x}", hash >> 32);
}

CaseInputs placeholder_inputs(const Case& description) {
  CaseInputs inputs = without_inputs(description);
  for (const InputSpec& input : description.schema().inputs) {
    if (description.options.contains("no_" + std::string(input.name))) continue;
    inputs.tensors[std::string(input.name)] = {Tensor(description.dtype, {0})};
  }
  return inputs;
}

Cost cost_of(const Case& description) {
  const Operator& op = *description.op;
  const CaseInputs inputs = without_inputs(description);
  try {
    return op.cost(op.dimensions->sizes_for(description.shape, inputs.call()), description.dtype);
  } catch (const ArgumentError&) {
    return {};  // make_case_inputs refuses it in the same way, before it takes any memory.
  }
}

CaseInputs make_case_inputs(const Case& description, std::uint64_t seed, const Tensors& supplied) {
  CaseInputs inputs = without_inputs(description);
  if (description.op->reference.is_graph && supplied.empty() &&
      !description.options.contains(kOwnValues)) {
    const bool is_drawn = description.op->signature && description.op->signature->is_drawn;
    inputs.is_data_random =
        description.data == patterns_for(description.dtype).data() && !is_drawn &&
        !repeats_values(description) &&
        std::ranges::none_of(std::views::values(inputs.placement.layouts), is_broadcast);
    inputs.is_data_patterned = description.data->kind != Pattern::Kind::random ||
                               description.options.contains(kAtThresholds);
  }
  InputMaker maker(description, seed, supplied, inputs);
  description.op->cases.make_inputs(maker);
  for (const InputSpec& input : description.schema().inputs) {
    if (maker.has(input.name) && !inputs.tensors.contains(input.name)) {
      throw ArgumentError(description.schema().name, input.name,
                          "is not used under these attributes");
    }
  }
  inputs.check_inputs();
  return inputs;
}

InputMaker::InputMaker(const Case& description, std::uint64_t seed, const Tensors& supplied,
                       CaseInputs& inputs)
    : case_(description),
      seed_(seed),
      supplied_(supplied),
      inputs_(inputs),
      sizes_(description.op->dimensions->sizes_for(description.shape, inputs.call())) {}

Tensor InputMaker::as_laid_out(std::string_view name, const Tensor& tensor) const {
  const auto layout = inputs_.placement.layouts.find(name);
  return layout == inputs_.placement.layouts.end() ? tensor : values_in(layout->second, tensor);
}

std::uint64_t InputMaker::key_for(std::string_view text) const {
  return stable_hash(text, seed_);
}

void InputMaker::replace(std::string_view name, const Tensor& tensor) {
  inputs_.tensors[std::string(name)] = {as_laid_out(name, tensor)};
}

void InputMaker::custom(std::string_view name, DType dtype,
                        const std::function<Tensor(std::uint64_t)>& make) {
  if (has("no_" + std::string(name))) return;
  std::vector<Tensor>& list = inputs_.tensors[std::string(name)];
  const auto option = case_.options.find(name);
  if (option == case_.options.end() || !option->second.starts_with('@')) {
    list.push_back(as_laid_out(name, make(stable_hash(case_.stem(), key_for(name)))));
    return;
  }
  const auto given = supplied_.find(name);
  if (given == supplied_.end()) throw Error(fmt::format("this case needs --input {}=FILE", name));
  try {
    for (const Tensor& tensor : given->second) {
      list.push_back(convert(tensor, dtype));
    }
  } catch (const Error& error) {
    throw ArgumentError(case_.schema().name, name,
                        std::string("does not convert: ") + error.what());
  }
}

void InputMaker::data(std::string_view name, DType dtype, std::optional<Runs> runs) {
  custom(name, dtype, [&](std::uint64_t key) {
    return generate({dtype, shape()}, *case_.data, runs.value_or(Runs{shape().elements()}), key);
  });
}

void InputMaker::data_list(std::string_view name) {
  if (has("no_tensors")) return;
  data(name, storage());
  std::vector<Tensor>& list = inputs_.tensors[std::string(name)];
  if (has("tensor_per_row") && !list.empty()) list = slices_of(list.front());
  const std::int64_t others = has("long_list")      ? 1100
                              : has("many_tensors") ? 40
                              : has("few_tensors")  ? 3
                                                    : 0;
  // Members of sizes 0, 7, 14, … go on both sides, unless the case's own is to be first or last.
  for (std::int64_t other = 0; other < others; ++other) {
    const Tensor tensor = generate(
        {storage(), {other * 7 % 37}}, [](double z) { return z; },
        stable_hash(std::to_string(other), seed_));
    const bool goes_after = has("data_first") || (other % 2 == 0 && !has("data_last"));
    list.insert(goes_after ? list.end() : list.begin(), as_laid_out(name, tensor));
  }
  if (has("empty_first")) list.insert(list.begin(), Tensor(storage(), {0}));
  if (has("empty_last")) list.emplace_back(storage(), Shape{0});
}

void InputMaker::random(std::string_view name, const TensorType& type, double (*function)(double)) {
  custom(name, type.dtype, [&](std::uint64_t key) { return generate(type, function, key); });
}

void InputMaker::scalar(std::string_view name, DType dtype, double value) {
  custom(name, dtype, [&](std::uint64_t /*key*/) {
    if (const auto option = case_.options.find(name); option != case_.options.end()) {
      const auto parsed = parse_number<double>(option->second);
      if (!parsed) throw Error(fmt::format("{} must be a number, not '{}'", name, option->second));
      value = *parsed;
    }
    const Tensor exact(DType::f64, {1});
    *exact.data<double>() = value;
    return convert(exact, dtype);
  });
}

}  // namespace kernelgate::verify
