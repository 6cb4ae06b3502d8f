// The inputs of an operator that has a Signature.
#pragma once

#include "verify/model/signature.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {

/// The switch that gives the inputs their examples' values.
inline constexpr std::string_view kOwnValues = "own_values";
/// The switch that gives other values to the examples that are indices or masks.
inline constexpr std::string_view kOtherIndices = "other_indices";
/// The switch that gives the data pattern to every input, and not just the first.
inline constexpr std::string_view kDataInAll = "data_everywhere";
/// The switch that scales each weight so that its matrix product keeps the size of its input.
inline constexpr std::string_view kUnitGain = "unit_gain";

/// The switches that give most of the indices one value, and all of them.
inline constexpr std::string_view kSkewedIndices = "skewed_indices";
inline constexpr std::string_view kSameIndices = "same_indices";
/// The switches that leave some segments no element, and one.
inline constexpr std::string_view kEmptySegments = "empty_segments";
inline constexpr std::string_view kShortSegments = "short_segments";
/// The switch that puts a NaN in each element that no output depends on.
inline constexpr std::string_view kNanInUnused = "nan_in_unused";
/// The switch that puts the reference's thresholds, and their neighbours, among the data.
inline constexpr std::string_view kAtThresholds = "at_thresholds";

/// The switch that gives the data pattern to this input.
inline std::string data_switch(const Argument& input) {
  return "data_in_" + input.name;
}

/// The switch that lays the pattern along this dimension, and not along the last axis.
inline std::string along_switch(const Dimension& dimension) {
  return "along_" + dimension.name;
}

/// All of the above that apply.
std::vector<std::string> data_switches(const Signature& signature);

/// The inputs that kUnitGain scales, each with the terms in its product's sums. Only a deep defined
/// operator has any. `outline` needs no values.
std::map<std::string, std::int64_t> fan_ins_of_weights(const CaseInputs& outline,
                                                       const Sizes& sizes);

void make_named_inputs(const Signature& signature, InputMaker& make);

/// Throws ArgumentError for an element outside its input's range.
void check_ranges(const Signature& signature, const Call& call);

}  // namespace kernelgate::verify
