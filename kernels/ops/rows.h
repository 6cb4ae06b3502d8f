#pragma once

#include <cstdint>

#include "kernelgate/call.h"
#include "kernels/core/arithmetic.h"

namespace kernelgate {

struct Rows {
  std::int64_t count = 0;
  std::int64_t width = 0;
};

/// A main input of `shape`, flattened at `axis`. Throws ArgumentError if the axis does not fit.
Rows normalized_rows(const Schema& schema, const Shape& shape, std::int64_t axis);

inline Rows normalized_rows(const Call& call) {
  return normalized_rows(call.schema(), call.input(call.schema().inputs.front().name).shape(),
                         call.integer("begin_norm_axis"));
}

/// The rows along the last axis. Throws ArgumentError if there is none, or it is empty.
Rows last_axis_rows(const Schema& schema, const Shape& shape);
Rows last_axis_rows(const Call& call);

/// The main input's shape without its last axis, and a tensor of C that has it.
Shape one_for_each_row(const Call& call);
std::optional<TensorType> infer_row_statistic(const Call& call);

/// Rows that are cut into blocks of `size`, of which a row's last may be shorter.
struct Blocks {
  Rows rows;
  std::int64_t size;
  std::int64_t per_row;

  /// A size of 0 leaves the rows whole.
  static constexpr Blocks of(Rows rows, std::int64_t size = 0) {
    if (size == 0 || size > rows.width) size = rows.width;
    return {rows, size, divide_up(rows.width, size)};
  }

  constexpr std::int64_t count() const { return rows.count * per_row; }
  /// The index of a block's first element in the matrix.
  constexpr std::int64_t first(std::int64_t block) const {
    return per_row == 1 ? block * size : block / per_row * rows.width + block % per_row * size;
  }
  constexpr std::int64_t length(std::int64_t block) const {
    return per_row == 1 || block % per_row + 1 < per_row ? size : rows.width - (per_row - 1) * size;
  }
};

}  // namespace kernelgate
