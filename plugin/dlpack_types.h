#pragma once

#include <array>

#include "kernelgate/error.h"
#include "kernelgate/plugin.h"
#include "kernelgate/schema.h"

namespace kernelgate {

inline DLDataType to_dlpack(DType dtype) {
  // In the order of DType.
  constexpr std::array<std::uint8_t, 10> kCodes{kDLFloat, kDLFloat,    kDLFloat, kDLBfloat,
                                                kDLInt,   kDLUInt,     kDLInt,   kDLInt,
                                                kDLInt,   KG_BOOL_CODE};
  return {kCodes[static_cast<std::size_t>(dtype)], static_cast<std::uint8_t>(8 * size_of(dtype)),
          1};
}

inline DType from_dlpack(DLDataType type) {
  for (int index = 0; index <= static_cast<int>(DType::boolean); ++index) {
    const DLDataType known = to_dlpack(static_cast<DType>(index));
    if (known.code == type.code && known.bits == type.bits && type.lanes == 1) {
      return static_cast<DType>(index);
    }
  }
  throw Error("no type has DLPack code " + std::to_string(type.code) + " and " +
              std::to_string(type.bits) + " bits");
}

/// Whether an attribute crosses the boundary as KgAttribute::real.
inline bool is_real(const AttributeSpec& spec, DType storage) {
  return is_float(storage) &&
         (spec.kind == AttributeKind::real || spec.kind == AttributeKind::real_f32);
}

}  // namespace kernelgate
