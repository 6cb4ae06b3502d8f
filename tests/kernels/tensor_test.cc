#include <gmock/gmock.h>

#include "kernelgate/kernelgate.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Tensor, OwnedMemoryLivesAsLongAsAnyCopy) {
  Tensor copy;
  {
    const Tensor original(DType::f32, {2, 3});
    original.values<float>()[5] = 7;
    copy = original;
  }
  EXPECT_EQ(copy.values<const float>()[5], 7);
  EXPECT_EQ(copy.bytes(), 24);
}

TEST(Tensor, AViewSharesTheCallersMemory) {
  std::array<double, 2> memory{1, 2};
  Tensor::view(memory.data(), {2}).values<double>()[1] = 5;
  EXPECT_EQ(memory[1], 5);
}

TEST(Tensor, RefusesTheWrongElementTypeAndWritesToConst) {
  const float value = 1;
  const Tensor tensor = Tensor::view(&value, {1});
  EXPECT_THAT([&] { tensor.values<const double>(); }, ThrowsMessage<Error>(HasSubstr("holds f32")));
  EXPECT_THAT([&] { tensor.values<float>(); }, ThrowsMessage<Error>(HasSubstr("const")));
}

TEST(Tensor, RefusesAMisalignedOrNullAddress) {
  alignas(4) std::array<char, 8> memory{};
  EXPECT_THROW(Tensor(memory.data() + 1, {DType::f32, {1}}), Error);
  EXPECT_THROW(Tensor(nullptr, {DType::f32, {1}}), Error);
  EXPECT_EQ(Tensor(nullptr, {DType::f32, {0}}).elements(), 0);
}

TEST(Shape, ReadsTheUsualSpellings) {
  for (const char* text : {"4096x1024", "4096X1024", "4096,1024", "(4096, 1024)", "[4096, 1024]"}) {
    EXPECT_EQ(parse_shape(text), Shape({4096, 1024})) << text;
  }
  EXPECT_EQ(parse_shape("(7,)"), Shape({7}));
  EXPECT_EQ(parse_shape(to_string(Shape())), Shape());
}

TEST(Shape, RefusesWhatIsNotOneOrIsPastALimit) {
  for (const char* text : {"", "x", "4x", "4xx4", "1.5", "-1x4", "1x1x1x1x1x1x1x1x1x1x1x1x1",
                           "4294967296x4294967296", "0x4294967296x4294967296"}) {
    EXPECT_THROW(parse_shape(text), Error) << text;
  }
}

TEST(DType, ReadsTheUsualSpellingsInAnyCase) {
  for (const char* text : {"f16", "FP16", "float16", "Half"}) {
    EXPECT_EQ(parse_dtype(text), DType::f16) << text;
  }
  EXPECT_EQ(parse_dtype("BFloat16"), DType::bf16);
  EXPECT_THAT([] { parse_dtype("f8"); }, ThrowsMessage<Error>(HasSubstr("f32, f64, f16, bf16")));
}

TEST(Scalar, HoldsAnIntegerThatADoubleCannot) {
  EXPECT_EQ(Scalar(std::int64_t{9007199254740993}).as<std::int64_t>(), 9007199254740993);
}

TEST(Attribute, TextKeepsEveryDigitOfALargeInteger) {
  const Schema& schema = scale_schema();
  for (const char* text : {"9007199254740993", "+9007199254740993", "9007199254740993.75"}) {
    EXPECT_EQ(schema.parse_attribute("bias", text).as<std::int64_t>(), 9007199254740993) << text;
  }
  const Scalar seed = dropout_schema().parse_attribute("seed", "18446744073709551615");
  EXPECT_EQ(dropout_schema().format_attribute("seed", seed), "18446744073709551615");
}

TEST(Attribute, TextAsPythonWritesItIsRead) {
  EXPECT_EQ(dropout_schema().parse_attribute("is_test", "True"), Scalar(true));
  EXPECT_EQ(layer_norm_schema().parse_attribute("epsilon", "1e-05"), Scalar(1e-5));
  EXPECT_THAT([] { dropout_schema().parse_attribute("p", "0,5"); },
              ThrowsMessage<ArgumentError>(HasSubstr("p must be a number")));
}

}  // namespace
}  // namespace kernelgate::testing
