#include <gmock/gmock.h>

#include "kernelgate/ops/dropout.h"
#include "kernels/core/philox.h"
#include "reference/numbers/philox.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

std::string mask_of(const std::string& target, DType dtype, std::int64_t count,
                    const DropoutAttributes& attributes) {
  Context context(make_cpu_backend(target));
  Tensor x = tensor_of(dtype, std::vector<Extended>(count, 1));
  Tensor mask;
  dropout(x, x, mask, attributes, &context);
  std::string text = bytes_of(mask);
  std::ranges::transform(text, text.begin(), [](char bit) { return static_cast<char>('0' + bit); });
  return text;
}

TEST(Philox, BothImplementationsGiveThePublishedVectors) {
  struct Vector {
    std::uint64_t key;
    std::uint64_t low;
    std::uint64_t high;
    std::array<std::uint32_t, 4> words;
  };
  // The three philox4x32-10 lines of Random123's kat_vectors.
  constexpr std::uint64_t kOnes = ~std::uint64_t{0};
  for (const Vector& known :
       {Vector{0, 0, 0, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        Vector{kOnes, kOnes, kOnes, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        Vector{0x299f31d0a4093822,
               0x85a308d3243f6a88,
               0x0370734413198a2e,
               {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}}) {
    EXPECT_EQ(reference::philox(known.key, known.low, known.high), known.words);
    EXPECT_EQ(philox::block({known.key, known.high}, known.low), known.words);
  }
}

class DropoutMask : public ::testing::TestWithParam<std::string> {};

TEST_P(DropoutMask, IsTheDocumentedFunctionOfThePublishedVector) {
  // The fields of the first vector above are e8d5 6627 c58d e169 ac4c bc57 dbd8 9b00.
  for (const DType dtype : kFloatTypes) {
    EXPECT_EQ(mask_of(GetParam(), dtype, 8, {.p = 0.5}), "10111111");
    EXPECT_EQ(mask_of(GetParam(), dtype, 8, {.p = 0.75}), "10110010");
  }
}

TEST_P(DropoutMask, UsesAllTwentyFourBitsOfADraw) {
  constexpr std::int64_t kElement = 301;
  const auto field = [](std::uint64_t block) { return reference::philox(5, block, 6)[2] >> 16; };
  const double draw = field(kElement / 8) * 256 + (field(kElement / 8 + (1ULL << 63)) >> 8);
  const auto kept_at = [](double p) {
    return mask_of(GetParam(), DType::f32, 999, {.p = p, .seed = 5, .offset = 6})[kElement];
  };
  EXPECT_EQ(kept_at(draw * 0x1p-24), '1');
  EXPECT_EQ(kept_at((draw + 1) * 0x1p-24), '0');
}

TEST_P(DropoutMask, KeepsAllOrNoneAtTheEndsOfTheRange) {
  // Long enough to hold the fields 0000 and ffff.
  constexpr std::int64_t kCount = 500000;
  EXPECT_EQ(mask_of(GetParam(), DType::f32, kCount, {.p = 0}).find('0'), std::string::npos);
  EXPECT_EQ(mask_of(GetParam(), DType::f32, kCount, {.p = 1}).find('1'), std::string::npos);
}

TEST_P(DropoutMask, IsIndependentBetweenOffsets) {
  constexpr std::int64_t kCount = 40000;
  const std::string first = mask_of(GetParam(), DType::f32, kCount + 8, {.offset = 0});
  const std::string second = mask_of(GetParam(), DType::f32, kCount, {.offset = 1});
  for (const int shift : {0, 1, 8}) {
    int same = 0;
    for (int index = 0; index < kCount; ++index) {
      same += first[index + shift] == second[index] ? 1 : 0;
    }
    EXPECT_NEAR(same, 20000, 5 * 100) << "five standard deviations, at shift " << shift;
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, DropoutMask, ::testing::ValuesIn(simd_targets()),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace kernelgate::testing
