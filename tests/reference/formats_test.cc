#include <gtest/gtest.h>

#include "reference/numbers/encoding.h"

namespace kernelgate::testing {
namespace {

template <class Native>
void expect_format_of_native_type() {
  using Limits = std::numeric_limits<Native>;
  const auto& format = reference::format_of(dtype_of<Native>());
  EXPECT_EQ(format.unit_roundoff, Limits::epsilon() / 2);
  EXPECT_EQ(format.smallest_normal, Limits::min());
  EXPECT_EQ(format.smallest_subnormal(), Limits::denorm_min());
  EXPECT_EQ(format.largest, Limits::max());
}

TEST(TypeTable, GivesEachFormatItsRangeAndPrecision) {
  expect_format_of_native_type<float>();
  expect_format_of_native_type<double>();
  EXPECT_EQ(reference::format_of(DType::f16).largest, 65504);
  EXPECT_EQ(reference::format_of(DType::bf16).largest, 0x1.FEp127);
}

TEST(TypeTable, HasARowForEachTypeInItsOrder) {
  EXPECT_EQ(name_of(DType::boolean), "bool");
  for (const detail::TypeRow& row : detail::kTypeRows) {
    EXPECT_EQ(name_of(parse_dtype(row.long_name)), row.name);
  }
}

TEST(Encoding, RoundsAsItsFormatDoesAtAndBesideEveryTie) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const reference::Encoding& encoding = reference::encoding_of(dtype);
    const auto& format = reference::format_of<double>(dtype);
    for (unsigned bits = 0; bits < 1 << 16; ++bits) {
      const double own = encoding.decode(bits);
      const double tie = own + format.spacing(own) / 2;
      for (const double value : {own, tie, std::nextafter(tie, 0), std::nextafter(tie, 2 * tie)}) {
        ASSERT_EQ(encoding.encode_nearest(value), encoding.encode(format.round(value))) << value;
      }
    }
  }
}

TEST(TypeTable, ARowCanDescribeAFormatWithoutInfinity) {
  // fp8 e4m3, whose largest value is 448 and smallest 2^-9.
  constexpr detail::FloatLayout kLayout{4, 3, detail::Specials::finite};
  const auto format = reference::Format<double>::of(kLayout);
  const reference::Encoding encoding(kLayout);
  EXPECT_EQ(encoding.decode(0x7E), 448);
  EXPECT_EQ(encoding.decode(0x01), 0x1p-9);
  EXPECT_EQ(format.round(464), 448);
  EXPECT_TRUE(std::isnan(format.round(465)));
  for (unsigned bits = 0; bits < 256; ++bits) {
    const double value = encoding.decode(bits);
    EXPECT_EQ(std::isfinite(value), bits % 128 != 0x7F) << bits;
    EXPECT_EQ(encoding.encode(format.round(value)), std::isnan(value) ? 0x7F : bits);
  }
}

}  // namespace
}  // namespace kernelgate::testing
