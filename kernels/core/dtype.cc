#include "kernelgate/dtype.h"

#include "kernels/core/text.h"

namespace kernelgate {
namespace {

struct Spellings {
  std::string_view name;
  std::string_view others;
};

// In the order of DType.
constexpr std::array<Spellings, 10> kSpellings{{
    {"f32", "fp32 float32 float single"},
    {"f64", "fp64 float64 double"},
    {"f16", "fp16 float16 half"},
    {"bf16", "bfloat16"},
    {"i8", "int8"},
    {"u8", "uint8"},
    {"i16", "int16"},
    {"i32", "int32"},
    {"i64", "int64"},
    {"bool", "boolean"},
}};

}  // namespace

std::string_view name_of(DType dtype) {
  return kSpellings.at(static_cast<std::size_t>(dtype)).name;
}

DType parse_dtype(std::string_view text) {
  for (const Spellings& spellings : kSpellings) {
    for (const std::string_view other : split(spellings.others, " ")) {
      if (same_name(other, text)) text = spellings.name;
    }
  }
  return static_cast<DType>(&find_named(kSpellings, "type", text, &Spellings::name) -
                            kSpellings.data());
}

}  // namespace kernelgate
