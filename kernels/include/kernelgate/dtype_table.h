// The facts of each element type. This is no part of the public interface: use dtype.h.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace kernelgate::detail {

enum class TypeKind : std::uint8_t { floating, signed_integer, unsigned_integer, boolean };

/// A sign bit, a biased exponent and a fraction, with subnormals, as in IEEE 754.
struct FloatLayout {
  int exponent_bits = 0;
  int fraction_bits = 0;
  /// Without one, the top exponent holds ordinary values, and only its last fraction is NaN.
  bool has_infinity = true;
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
};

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
    TypeRow{"e4m3",
            TypeKind::floating,
            1,
            {4, 3, false},
            "float8_e4m3fn",
            "e4m3fn fp8_e4m3",
            "F8_E4M3",
            "",
            10},
    TypeRow{"e5m2", TypeKind::floating, 1, {5, 2}, "float8_e5m2", "fp8_e5m2", "F8_E5M2", "", 12},
};

}  // namespace kernelgate::detail
