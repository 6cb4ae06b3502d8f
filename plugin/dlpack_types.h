#pragma once

#include "kernelgate/error.h"
#include "kernelgate/plugin.h"
#include "kernelgate/schema.h"

namespace kernelgate {

static_assert(detail::row_of(DType::boolean).dlpack_code == KG_BOOL_CODE);

inline DLDataType to_dlpack(DType dtype) {
  const detail::TypeRow& row = detail::row_of(dtype);
  return {row.dlpack_code, static_cast<std::uint8_t>(8 * row.bytes / row.lanes),
          static_cast<std::uint16_t>(row.lanes)};
}

inline DType from_dlpack(DLDataType type) {
  for (const detail::TypeRow& row : detail::kTypeRows) {
    if (row.dlpack_code == type.code && 8 * row.bytes == type.bits * type.lanes &&
        type.lanes == row.lanes) {
      return detail::dtype_of(row);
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
