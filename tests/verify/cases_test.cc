#include <gmock/gmock.h>

#include <set>

#include "tests/support/tensors.h"
#include "text/hash.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/selection.h"

namespace kernelgate::testing {
namespace {

using verify::Case;
using verify::Profile;

TEST(Sweep, HasThousandsOfDistinctCasesWhoseIdsSpellThemOut) {
  std::set<std::string> ids;
  std::size_t count = 0;
  for (const auto& group : verify::select_cases(operators(), verify::Selection())) {
    for (const Case& description : group.cases) {
      ASSERT_EQ(verify::parse_case(operators(), description.id()).id(), description.id());
      ids.insert(description.id());
      ++count;
    }
  }
  EXPECT_EQ(ids.size(), count);
  EXPECT_GE(count, 3000);
}

TEST(Sweep, ReachesEveryPatternPlacementFlagAndOptionalTensor) {
  for (const verify::Operator* op : library_operators()) {
    std::set<std::string> seen;
    for (const Case& description : sweep(*op, DType::f32, {Profile::quick}).cases) {
      seen.emplace(description.data->name);
      for (const auto& [name, value] : description.options) {
        seen.insert(name);
      }
      if (description.shape.elements() > 200) continue;
      const verify::CaseInputs inputs = make_case_inputs(description, 0);
      for (const InputSpec& input : op->schema->inputs) {
        seen.insert((inputs.tensors.contains(input.name) ? "with " : "without ") +
                    std::string(input.name));
      }
    }
    std::vector<std::string> wanted{"misaligned", "streamed"};
    for (const verify::Pattern& data : verify::patterns_for(DType::f32)) {
      wanted.emplace_back(data.name);
    }
    for (const AttributeSpec& attribute : op->schema->attributes) {
      wanted.emplace_back(attribute.name);
    }
    for (const InputSpec& input : op->schema->inputs) {
      wanted.push_back("with " + std::string(input.name));
      if (input.presence == Presence::optional)
        wanted.push_back("without " + std::string(input.name));
    }
    for (const OutputSpec& output : op->schema->outputs) {
      if (!output.replaces.empty()) wanted.emplace_back("in_place");
      if (output.presence == Presence::optional) wanted.push_back("no_" + std::string(output.name));
    }
    EXPECT_THAT(seen, ::testing::IsSupersetOf(std::set(wanted.begin(), wanted.end())))
        << op->name();
  }
}

TEST(Case, ItsInputsDependOnItsIdAndSeedAlone) {
  const std::string id = "layer_norm/bf16/200x100/outliers";
  EXPECT_TRUE(bytes_of(inputs_of(id, 1).tensors) == bytes_of(inputs_of(id, 1).tensors));
  EXPECT_FALSE(bytes_of(inputs_of(id, 1).tensors) == bytes_of(inputs_of(id, 2).tensors));
}

TEST(Case, ItsInputsNeverChange) {
  // A stored id must go on meaning the same bits.
  std::string bytes;
  for (const char* id :
       {"scale/i16/9/uniform", "scale/f64/9/any_exponent",
        "clip_by_norm/f16/9/subnormal/max_norm=1",
        "check_finite_and_unscale/f32/9/nan_tail/few_tensors", "dropout_grad/bf16/99/outliers",
        "lamb/f16/9/cancelling/multi_precision=true", "layer_norm/bf16/3x5/huge_mean/huge_affine",
        "layer_norm_grad/f32/3x5/offset", "column_sum/f64/5x3/large_first"}) {
    bytes += bytes_of(inputs_of(id, 1).tensors);
  }
  EXPECT_EQ(stable_hash(bytes), 9315745227600074227U);
}

TEST(Case, ItsAttributesAreOnesThatF32Holds) {
  for (const auto& group : verify::select_cases(
           operators(),
           {.operators = operators_of_a_matrix(), .dtypes = {DType::f64}, .shapes = {{3, 5}}})) {
    for (const Case& description : group.cases) {
      for (const auto& [name, value] : make_case_inputs(description, 0).attributes) {
        if (value.is_integer()) continue;
        EXPECT_EQ(value.as<double>(), value.as<float>()) << description.id() << " " << name;
      }
    }
  }
}

TEST(Patterns, NormalDataHasUnitVariance) {
  double sum = 0;
  double squares = 0;
  const verify::CaseInputs inputs = inputs_of("scale/f64/100000/normal");
  for (const double value : inputs.tensors.at("x").front().values<double>()) {
    sum += value;
    squares += value * value;
  }
  EXPECT_NEAR(sum / 1e5, 0, 0.02);
  EXPECT_NEAR(squares / 1e5, 1, 0.02);
}

TEST(Patterns, OneUlpIsOneUlpInEveryType) {
  for (const DType dtype : kFloatTypes) {
    const auto x = values_of(
        inputs_of("scale/" + std::string(name_of(dtype)) + "/3/one_ulp").tensors.at("x")[0]);
    EXPECT_THAT(
        x, ::testing::ElementsAre(1.75, 1.75 + reference::format_of(dtype).spacing(1.75), 1.75));
  }
}

}  // namespace
}  // namespace kernelgate::testing
