#include "verify/sweep/named_inputs.h"

#include <fmt/format.h>

#include "kernelgate/error.h"
#include "reference/numbers/formats.h"
#include "verify/model/definition.h"
#include "verify/sweep/thresholds.h"
#include "verify/sweep/varied_integers.h"

namespace kernelgate::verify {
namespace {

using reference::Extended;

/// An input's range at given sizes.
struct AdmittedValues {
  AdmittedValues(const Argument& input, const ValueRange& range, const Sizes& sizes)
      : low(range.low.value(sizes)), high(range.high.value(sizes)) {
    for (const Expression& value : input.also) {
      also.push_back(value.value(sizes));
    }
  }

  bool contains(Extended value) const {
    return (value >= low && value < high) || std::ranges::count(also, value) != 0;
  }

  Extended low;
  Extended high;
  std::vector<Extended> also;
};

Runs runs_for(const Signature& signature, const Argument& input, const Shape& shape,
              const InputMaker& make) {
  std::int64_t stride = 1;
  for (std::size_t axis = input.axes.size(); axis-- > 0; stride *= shape[axis]) {
    for (const Dimension& dimension : signature.dimensions) {
      if (make.has(along_switch(dimension)) && input.axes[axis].names().contains(dimension.name)) {
        return {shape[axis], stride};
      }
    }
  }
  return {shape.rank() == 0 ? 1 : shape.extents().back()};
}

/// Each value that lies outside the range is mirrored or wrapped into it, so that a pattern keeps
/// as much of its character as it can.
void fold_into(const AdmittedValues& admitted, const Tensor& tensor) {
  const auto& [low, high, also] = admitted;
  const auto& format = reference::format_of(tensor.dtype());
  const Extended end = std::isfinite(low) ? low : std::isfinite(high) ? high : 0;
  const Extended inward = std::isfinite(low) ? 1 : -1;
  const Extended plain = std::isfinite(high - low) ? (low + high) / 2 : end + inward;
  for (std::int64_t index = 0; index < tensor.elements(); ++index) {
    const Extended drawn = reference::read(tensor, index);
    const std::array candidates{drawn, -drawn,
                                end + inward * std::fmod(std::abs(drawn), high - low), plain};
    const auto* chosen = std::ranges::find_if(candidates, [&](Extended candidate) {
      return std::isfinite(format.round(candidate)) && admitted.contains(format.round(candidate));
    });
    reference::write(tensor, index, chosen != candidates.end() ? *chosen : plain);
  }
}

/// Rises through [0, count) along a run, and leaves out every fourth value, as empty segments do.
Extended rising_with_gaps(std::int64_t index, Runs runs, std::int64_t count) {
  const auto position = static_cast<Extended>(index / runs.stride % runs.length);
  const Extended value = std::floor(position * count / runs.length);
  return std::fmod(value, 4) == 2 ? value - 1 : value;
}

/// Uniform, but with the ends of the range and the further values more often. The patterns that
/// have whole rows of one value give those rows the same special value.
Tensor integers_in(const AdmittedValues& admitted, const TensorType& type, std::string_view pattern,
                   bool is_ordinary, Runs runs, std::uint64_t key) {
  constexpr std::int64_t kOneSpecialIn = 4;
  std::vector<Extended> special = admitted.also;
  special.insert(special.end(), {std::max(admitted.low, admitted.high - 1), admitted.low});
  const auto count =
      static_cast<std::int64_t>(std::clamp<Extended>(admitted.high - admitted.low, 1, 0x1p62));
  const Tensor uniform = generate_indices({DType::i64, type.shape}, count, key);
  const Tensor draws =
      generate_indices({DType::i64, type.shape}, kOneSpecialIn * std::ssize(special), ~key);
  const Tensor values(DType::i64, type.shape);
  // Chance alone would leave them out of a short tensor. Some cases must still go without.
  const auto count_of_values = static_cast<std::size_t>(values.elements());
  const bool has_each_special = is_ordinary || key % 2 == 0;
  for (std::int64_t index = 0; index < values.elements(); ++index) {
    auto draw = static_cast<std::size_t>(draws.data<std::int64_t>()[index]);
    const std::int64_t run = runs.run_of(index);
    const std::size_t place = (index + key % count_of_values) % count_of_values;
    if (has_each_special && place < std::min(special.size(), count_of_values - 1)) draw = place;
    if (pattern == "zero_rows" && run % 2 == 0) draw = run / 2 % special.size();
    if (pattern == "zeros") draw = 0;
    if (pattern == "constant") draw = admitted.also.size();
    Extended value =
        draw < special.size() ? special[draw] : admitted.low + uniform.data<std::int64_t>()[index];
    if (pattern == "sorted") value = admitted.low + rising_with_gaps(index, runs, count);
    reference::write(values, index, std::clamp<Extended>(value, -0x1p62, 0x1p62));
  }
  return convert(values, type.dtype);
}

Tensor generate_input(const Signature& signature, const Argument& input, const TensorType& type,
                      bool takes_data, const InputMaker& make, std::uint64_t key) {
  if (input.example.defined() && input.varied && make.has(kOtherIndices))
    return convert(varied_example(input.example, *input.varied, key), type.dtype);
  const bool keeps_values = !is_float(type.dtype) || make.has(kOwnValues);
  if (input.example.defined() && keeps_values) return convert(input.example, type.dtype);
  const Runs runs = runs_for(signature, input, type.shape, make);
  if (!is_float(type.dtype) && (input.range || type.dtype == DType::boolean)) {
    return integers_in({input, input.range.value_or(ValueRange{"0", "2"}), make.sizes()}, type,
                       takes_data ? make.pattern().name : "",
                       &make.pattern() == patterns_for(make.storage()).data(), runs, key);
  }
  const bool fits = takes_data && is_float(type.dtype) == is_float(make.storage());
  Tensor tensor =
      generate(type, fits ? make.pattern() : patterns_for(type.dtype).front(), runs, key);
  if (input.range) fold_into({input, *input.range, make.sizes()}, tensor);
  return tensor;
}

/// The function's own values are the ordinary data.
Tensor from_drawn(const Signature& signature, const Argument& input, const Tensor& drawn,
                  bool takes_data, const InputMaker& make, std::uint64_t key) {
  const bool is_ordinary = &make.pattern() == patterns_for(make.storage()).data();
  if (!takes_data || is_ordinary || input.is_plain || !is_float(drawn.dtype())) return drawn;
  return generate_input(signature, input, drawn.type(), true, make, key);
}

Tensor with_role_varied(const Tensor& values, Role role, const InputMaker& make) {
  if (make.has(kSkewedIndices) || make.has(kSameIndices))
    return with_repeats(values, role, make.has(kSameIndices));
  if (make.has(kEmptySegments) || make.has(kShortSegments))
    return with_short_segments(values, role, make.has(kShortSegments) ? 1 : 0);
  return values;
}

void put_nan_in_unused(InputMaker& make) {
  const CaseInputs& inputs = make.inputs();
  for (const auto& [name, is_unused] : inputs.op->definition->unused_elements(inputs.call())) {
    const Tensor copy = scaled(inputs.tensors.at(name).front(), 1);
    for (std::int64_t index = 0; index < copy.elements(); ++index) {
      if (is_unused.data<bool>()[index])
        reference::write(copy, index, std::numeric_limits<double>::quiet_NaN());
    }
    make.replace(name, copy);
  }
}

/// Over the power of two that is nearest to √`fan_in`.
Tensor at_unit_gain(const Tensor& weights, std::int64_t fan_in) {
  const auto exponent = static_cast<int>(std::bit_width<std::uint64_t>(fan_in) / 2);
  return scaled(weights, std::ldexp(1.0, -exponent));
}

}  // namespace

std::map<std::string, std::int64_t> fan_ins_of_weights(const CaseInputs& outline,
                                                       const Sizes& sizes) {
  const Operator& op = *outline.op;
  if (!op.definition || op.signature->is_drawn) return {};
  const auto plan = op.definition->plan(outline.call(), sizes);
  if (!plan->is_deep) return {};
  std::map<std::string, std::int64_t> fan_ins = plan->fan_ins();
  for (const Argument& input : op.signature->inputs) {
    const bool is_weight = &input != op.signature->inputs.data() && !input.is_inferred &&
                           !input.range && (!input.dtype || is_float(*input.dtype));
    if (!is_weight) fan_ins.erase(input.name);
  }
  return fan_ins;
}

std::vector<std::string> data_switches(const Signature& signature) {
  std::vector<std::string> switches;
  for (const std::string_view name :
       {kDataInAll, kUnitGain, kSkewedIndices, kSameIndices, kEmptySegments, kShortSegments,
        kNanInUnused, kAtThresholds}) {
    switches.emplace_back(name);
  }
  std::ranges::transform(signature.inputs, std::back_inserter(switches), data_switch);
  std::ranges::transform(signature.dimensions, std::back_inserter(switches), along_switch);
  const auto has_own_values = [](const Argument& input) {
    return input.example.defined() && is_float(input.example.dtype());
  };
  if (std::ranges::any_of(signature.inputs, has_own_values)) switches.emplace_back(kOwnValues);
  if (signature.is_drawn || std::ranges::any_of(signature.inputs, [](const Argument& input) {
        return input.varied.has_value();
      })) {
    switches.emplace_back(kOtherIndices);
  }
  return switches;
}

void make_named_inputs(const Signature& signature, InputMaker& make) {
  const bool data_is_moved = std::ranges::any_of(
      signature.inputs, [&make](const Argument& input) { return make.has(data_switch(input)); });
  const CaseInputs outline = make.outline();
  const auto fan_ins = make.has(kUnitGain) ? fan_ins_of_weights(outline, make.sizes())
                                           : std::map<std::string, std::int64_t>();
  const Operator& op = *outline.op;
  // The cases of one shape share a draw, and so a graph, unless they ask for another.
  const std::string draw_name =
      to_string(make.shape()).append(make.has(kOtherIndices) ? make.pattern().name : "");
  const reference::Tables drawn =
      signature.is_drawn
          ? op.definition->draw(outline.call(), make.sizes(), make.key_for(draw_name))
          : reference::Tables();
  const std::vector<double> thresholds =
      make.has(kAtThresholds) && op.definition
          ? thresholds_in(*op.definition->plan(outline.call(), make.sizes()))
          : std::vector<double>();
  for (const Argument& input : signature.inputs) {
    // An upstream gradient comes last, and its shape may depend on the others' values.
    const CaseInputs& known = input.is_inferred && is_traced_per_case(op) ? make.inputs() : outline;
    const auto own = drawn.find(input.name);
    const std::optional<TensorType> type =
        own != drawn.end() ? own->second.type()
                           : signature.type_of(input, known.call(), make.sizes());
    if (!type) continue;
    const bool is_chosen =
        data_is_moved ? make.has(data_switch(input)) : &input == signature.inputs.data();
    const bool takes_data = is_chosen || (make.has(kDataInAll) && is_float(type->dtype));
    const auto fan_in = fan_ins.find(input.name);
    make.custom(input.name, type->dtype, [&](std::uint64_t key) {
      Tensor tensor = own != drawn.end()
                          ? from_drawn(signature, input, own->second, takes_data, make, key)
                          : generate_input(signature, input, *type, takes_data, make, key);
      if (!is_float(tensor.dtype())) return with_role_varied(tensor, input.role, make);
      if (takes_data && !input.is_plain && !thresholds.empty()) {
        tensor = with_thresholds(tensor, thresholds);
        if (input.range) fold_into({input, *input.range, make.sizes()}, tensor);
      }
      return fan_in == fan_ins.end() ? tensor : at_unit_gain(tensor, fan_in->second);
    });
  }
  if (make.has(kNanInUnused) && op.definition) put_nan_in_unused(make);
}

void check_ranges(const Signature& signature, const Call& call) {
  if (signature.is_drawn) return;
  const Sizes sizes = signature.sizes_of(call);
  for (const Argument& input : signature.inputs) {
    if (!input.range || !call.has_input(input.name)) continue;
    const AdmittedValues admitted(input, *input.range, sizes);
    const Tensor& tensor = call.input(input.name);
    for (std::int64_t at = 0; at < tensor.elements(); ++at) {
      if (admitted.contains(reference::read(tensor, at))) continue;
      throw ArgumentError(
          signature.name, input.name,
          fmt::format("has {} at element {}, outside its range [{}, {})",
                      reference::read<double>(tensor, at), at, static_cast<double>(admitted.low),
                      static_cast<double>(admitted.high)));
    }
  }
}

}  // namespace kernelgate::verify
