#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "kernelgate/dtype_table.h"
#include "kernelgate/float16.h"

namespace kernelgate {

/// The type of a tensor's elements. e4m3 and e5m2 are the OCP's 8-bit floats, of which e4m3 has no
/// infinity. Of the library's kernels, only quantize_fp8 has them, as its output. The types after
/// them are for users' own operators.
enum class DType : std::uint8_t {
  f32,
  f64,
  f16,
  bf16,
  i8,
  u8,
  i16,
  i32,
  i64,
  boolean,
  e4m3,
  e5m2,
  u16,
  u32,
  u64,
  e4m3fnuz,
  e5m2fnuz,
  e8m0,
  e2m1x2
};

namespace detail {

constexpr const TypeRow& row_of(DType dtype) {
  return kTypeRows[static_cast<std::size_t>(dtype)];
}

/// `row` is one of kTypeRows itself.
constexpr DType dtype_of(const TypeRow& row) {
  return static_cast<DType>(&row - kTypeRows.data());
}

}  // namespace detail

/// The storage types that the floating-point kernels take.
inline constexpr std::array kFloatTypes{DType::f32, DType::f64, DType::f16, DType::bf16};

constexpr bool is_float(DType dtype) {
  return detail::row_of(dtype).kind == detail::TypeKind::floating;
}

/// The type that arithmetic on `dtype` uses, and that statistics and optimiser state are kept in.
constexpr DType compute_type(DType dtype) {
  return dtype == DType::f64 ? DType::f64 : DType::f32;
}

/// Bytes per element.
constexpr std::int64_t size_of(DType dtype) {
  return detail::row_of(dtype).bytes;
}

/// The short name: `f32`, `bf16`, `bool`.
std::string_view name_of(DType dtype);

/// Reads any usual spelling (`f16`, `FP16`, `float16`, `half`), or throws Error.
DType parse_dtype(std::string_view text);

/// The DType of a C++ element type.
template <class T>
constexpr DType dtype_of() {
  using Element = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Element, float>) {
    return DType::f32;
  } else if constexpr (std::is_same_v<Element, double>) {
    return DType::f64;
  } else if constexpr (std::is_same_v<Element, Float16>) {
    return DType::f16;
  } else if constexpr (std::is_same_v<Element, BFloat16>) {
    return DType::bf16;
  } else if constexpr (std::is_same_v<Element, std::int8_t>) {
    return DType::i8;
  } else if constexpr (std::is_same_v<Element, std::uint8_t>) {
    return DType::u8;
  } else if constexpr (std::is_same_v<Element, std::int16_t>) {
    return DType::i16;
  } else if constexpr (std::is_same_v<Element, std::int32_t>) {
    return DType::i32;
  } else if constexpr (std::is_same_v<Element, std::int64_t>) {
    return DType::i64;
  } else {
    static_assert(std::is_same_v<Element, bool>, "not a tensor element type");
    return DType::boolean;
  }
}

}  // namespace kernelgate
