// The facts of each element type. This is no part of the public interface: use dtype.h.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kernelgate::detail {

enum class TypeKind : std::uint8_t { floating, signed_integer, unsigned_integer, boolean };

/// What a format does with its patterns that are not ordinary numbers.
enum class Specials : std::uint8_t {
  ieee,
  /// No infinity: the top exponent holds ordinary values, and only its last fraction is NaN.
  finite,
  /// No infinity and no −0, whose pattern is the one NaN. The bias is one larger.
  unsigned_zero,
  /// An exponent alone, with no sign, zero or infinity. Its last pattern is NaN.
  power_of_two
};

/// A sign bit, a biased exponent and a fraction, with subnormals, as in IEEE 754.
struct FloatLayout {
  int exponent_bits = 0;
  int fraction_bits = 0;
  Specials specials = Specials::ieee;
};

struct TypeRow {
  std::string_view name;
  TypeKind kind;
  int bytes;
  FloatLayout layout;
  /// As NumPy and PyTorch spell it, then any other spellings.
  std::string_view long_name;
  std::string_view aliases;
  /// Its name in a safetensors file and, if it has one, in a .npy file; and its DLDataTypeCode.
  std::string_view safetensors;
  std::string_view npy;
  std::uint8_t dlpack_code;
  /// How many numbers are packed into an element, which is then only a byte to move or to view.
  int lanes = 1;
};

// clang-format off
/// In the order of DType.
inline constexpr std::array kTypeRows{
    TypeRow{"f32", TypeKind::floating, 4, {8, 23}, "float32", "fp32 float single", "F32", "f4", 2},
    TypeRow{"f64", TypeKind::floating, 8, {11, 52}, "float64", "fp64 double", "F64", "f8", 2},
    TypeRow{"f16", TypeKind::floating, 2, {5, 10}, "float16", "fp16 half", "F16", "f2", 2},
    TypeRow{"bf16", TypeKind::floating, 2, {8, 7}, "bfloat16", "", "BF16", "", 4},
    TypeRow{"i8", TypeKind::signed_integer, 1, {}, "int8", "", "I8", "i1", 0},
    TypeRow{"u8", TypeKind::unsigned_integer, 1, {}, "uint8", "", "U8", "u1", 1},
    TypeRow{"i16", TypeKind::signed_integer, 2, {}, "int16", "", "I16", "i2", 0},
    TypeRow{"i32", TypeKind::signed_integer, 4, {}, "int32", "", "I32", "i4", 0},
    TypeRow{"i64", TypeKind::signed_integer, 8, {}, "int64", "", "I64", "i8", 0},
    TypeRow{"bool", TypeKind::boolean, 1, {}, "bool", "boolean", "BOOL", "b1", 6},
    TypeRow{"e4m3", TypeKind::floating, 1, {4, 3, Specials::finite}, "float8_e4m3fn", "e4m3fn fp8_e4m3", "F8_E4M3", "", 10},
    TypeRow{"e5m2", TypeKind::floating, 1, {5, 2}, "float8_e5m2", "fp8_e5m2", "F8_E5M2", "", 12},
    TypeRow{"u16", TypeKind::unsigned_integer, 2, {}, "uint16", "", "U16", "u2", 1},
    TypeRow{"u32", TypeKind::unsigned_integer, 4, {}, "uint32", "", "U32", "u4", 1},
    TypeRow{"u64", TypeKind::unsigned_integer, 8, {}, "uint64", "", "U64", "u8", 1},
    TypeRow{"e4m3fnuz", TypeKind::floating, 1, {4, 3, Specials::unsigned_zero}, "float8_e4m3fnuz", "", "F8_E4M3FNUZ", "", 11},
    TypeRow{"e5m2fnuz", TypeKind::floating, 1, {5, 2, Specials::unsigned_zero}, "float8_e5m2fnuz", "", "F8_E5M2FNUZ", "", 13},
    TypeRow{"e8m0", TypeKind::floating, 1, {8, 0, Specials::power_of_two}, "float8_e8m0fnu", "e8m0fnu", "F8_E8M0", "", 14},
    TypeRow{"e2m1x2", TypeKind::unsigned_integer, 1, {}, "float4_e2m1fn_x2", "", "F4", "", 17, 2},
};
// clang-format on

}  // namespace kernelgate::detail
