#include <gmock/gmock.h>

#include <array>

#include "kernelgate/kernelgate.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

// Every value and every rounding boundary of both 16-bit types, for the reference's conversions,
// the public ones, and those of the kernels on each target.

class SixteenBits : public ::testing::TestWithParam<DType> {
 protected:
  static std::uint16_t infinity() { return GetParam() == DType::f16 ? 0x7C00 : 0x7F80; }

  static Tensor every_pattern() {
    Tensor all(GetParam(), {65536});
    for (int bits = 0; bits < 65536; ++bits) {
      all.data<std::uint16_t>()[bits] = static_cast<std::uint16_t>(bits);
    }
    return all;
  }

  struct Boundaries {
    std::vector<Extended> values;
    std::vector<std::uint16_t> patterns;
  };

  /// Each midpoint between neighbours, and the `Number` on either side of it, with both signs.
  template <class Number>
  static Boundaries boundaries() {
    const std::vector<Extended> value = values_of(every_pattern());
    Boundaries result;
    for (int low = 0; low < infinity(); ++low) {
      const Extended step =
          low + 1 == infinity() ? value[low] - value[low - 1] : value[low + 1] - value[low];
      const auto middle = static_cast<Number>(value[low] + step / 2);
      for (const auto& [point, pattern] :
           {std::pair{std::nextafter(middle, Number{0}), low}, std::pair{middle, low + low % 2},
            std::pair{std::nextafter(middle, std::numeric_limits<Number>::max()), low + 1}}) {
        result.values.insert(result.values.end(), {point, -point});
        result.patterns.push_back(pattern);
        result.patterns.push_back(pattern + 0x8000);
      }
    }
    return result;
  }

  static bool holds(const Tensor& tensor, const std::vector<std::uint16_t>& patterns) {
    return std::equal(patterns.begin(), patterns.end(), tensor.data<std::uint16_t>());
  }

  /// A LAMB step of length zero only rounds the master weights.
  static Tensor rounded_by_kernel(const std::string& target, const Tensor& floats) {
    verify::CaseInputs inputs =
        inputs_of("lamb/" + std::string(name_of(GetParam())) + "/" + to_string(floats.shape()) +
                  "/offset/first_step/multi_precision=true/weight_decay=0/learning_rate=0");
    inputs.tensors["master_param"] = {floats};
    return outputs_on(make_cpu_backend(target), inputs).at("param_out").front();
  }
};

TEST_P(SixteenBits, TheReferenceDecodesKnownValuesInOrder) {
  const std::vector<Extended> value = values_of(every_pattern());
  const bool half = GetParam() == DType::f16;
  EXPECT_EQ(value[1], half ? 0x1p-24 : 0x1p-133);
  EXPECT_EQ(value[half ? 0x3C00 : 0x3F80], 1);
  EXPECT_EQ(value[infinity() - 1], half ? 65504 : 0x1.FEp127);
  for (int bits = 0; bits < infinity(); ++bits) {
    ASSERT_LT(value[bits], value[bits + 1]);
    ASSERT_EQ(value[bits + 0x8000], -value[bits]);
    if (bits + 1 < infinity()) {
      ASSERT_EQ(reference::format_of(GetParam()).spacing(value[bits]),
                value[bits + 1] - value[bits]);
    }
  }
}

TEST_P(SixteenBits, EveryValueSurvivesEveryConversion) {
  const Tensor all = every_pattern();
  const std::vector<Extended> value = values_of(all);
  for (int bits = 0; bits < 65536; ++bits) {
    const auto pattern = static_cast<std::uint16_t>(bits);
    const float widened =
        GetParam() == DType::f16 ? to_float(Float16{pattern}) : to_float(BFloat16{pattern});
    ASSERT_EQ(std::isnan(value[bits]), bits % 0x8000 > infinity());
    ASSERT_TRUE(widened == value[bits] || (std::isnan(widened) && std::isnan(value[bits]))) << bits;
  }
  const std::string expected = bytes_of({{"y", {all}}});
  EXPECT_TRUE(bytes_of({{"y", {tensor_of(GetParam(), value)}}}) == expected);
  for (const std::string& target : simd_targets()) {
    Context context(make_cpu_backend(target));
    Tensor y;
    scale(all, y, {.bias = -0.0}, &context);
    EXPECT_TRUE(bytes_of({{"y", {y}}}) == expected) << target;
  }
}

TEST_P(SixteenBits, TheReferenceRoundsOnceAtEveryBoundary) {
  const auto extended = boundaries<Extended>();
  EXPECT_TRUE(holds(tensor_of(GetParam(), extended.values), extended.patterns));
  const auto doubles = boundaries<double>();
  const Tensor rounded(GetParam(), {std::ssize(doubles.values)});
  for (std::int64_t index = 0; index < rounded.elements(); ++index) {
    reference::write(rounded, index, static_cast<double>(doubles.values[index]));
  }
  EXPECT_TRUE(holds(rounded, doubles.patterns));
}

TEST_P(SixteenBits, KernelsRoundToNearestEvenAtEveryBoundary) {
  const auto floats = boundaries<float>();
  for (std::size_t index = 0; index < floats.values.size(); ++index) {
    const auto value = static_cast<float>(floats.values[index]);
    ASSERT_EQ(GetParam() == DType::f16 ? to_float16(value).bits : to_bfloat16(value).bits,
              floats.patterns[index]);
  }
  for (const std::string& target : simd_targets()) {
    EXPECT_TRUE(
        holds(rounded_by_kernel(target, tensor_of(DType::f32, floats.values)), floats.patterns))
        << target;
  }
}

TEST_P(SixteenBits, ANanStaysANanWhateverItsPayload) {
  for (const std::uint32_t bits : {0x7F800001U, 0x7FFFFFFFU, 0xFFFFFFFFU}) {
    const auto nan = std::bit_cast<float>(bits);
    EXPECT_TRUE(std::isnan(GetParam() == DType::f16 ? to_float(to_float16(nan))
                                                    : to_float(to_bfloat16(nan))));
    // A scale of C's type brings any payload into the vector path. This width has every kind of
    // store: by the line, by the vector, and in part.
    verify::CaseInputs inputs =
        inputs_of("layer_norm/" + std::string(name_of(GetParam())) + "/1x51/normal/no_bias");
    const std::vector<float> nans(51, nan);
    inputs.tensors["scale"] = {Tensor::view(nans.data(), {51})};
    for (const std::string& target : simd_targets()) {
      for (const Extended y : values_of(outputs_on(make_cpu_backend(target), inputs).at("y")[0])) {
        EXPECT_TRUE(std::isnan(y)) << target;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Rounding, SixteenBits, ::testing::Values(DType::f16, DType::bf16),
                         [](const auto& test) { return std::string(name_of(test.param)); });

[[gnu::noinline]] void round_to_float(std::array<double, 2>& pair) {
  for (double& value : pair) {
    value = static_cast<float>(value);
  }
}

TEST(TheBuild, KeepsRoundingsToFloatThatAreWidenedAgain) {
  const volatile double tenth = 0.1;
  std::array<double, 2> pair{tenth, -tenth};
  round_to_float(pair);
  EXPECT_THAT(pair, ::testing::ElementsAre(0x1.99999Ap-4, -0x1.99999Ap-4));
}

}  // namespace
}  // namespace kernelgate::testing
