#include "kernels/ops/rows.h"

#include "kernelgate/error.h"

namespace kernelgate {

Rows normalized_rows(const Schema& schema, const Shape& shape, std::int64_t axis) {
  const auto rank = static_cast<std::int64_t>(shape.rank());
  if (axis < -rank || axis >= rank) {
    throw ArgumentError(
        schema.name, "begin_norm_axis",
        "is " + std::to_string(axis) + ", which is not an axis of shape " + to_string(shape));
  }
  const std::int64_t first_in_row = axis < 0 ? axis + rank : axis;
  Rows rows{1, 1};
  for (std::int64_t index = 0; index < rank; ++index) {
    (index < first_in_row ? rows.count : rows.width) *= shape[index];
  }
  if (rows.width == 0) {
    throw ArgumentError(schema.name, schema.inputs.front().name,
                        "has empty rows: shape " + to_string(shape));
  }
  return rows;
}

Rows last_axis_rows(const Schema& schema, const Shape& shape) {
  if (shape.rank() == 0) {
    throw ArgumentError(schema.name, schema.inputs.front().name, "must have at least one axis");
  }
  return normalized_rows(schema, shape, -1);
}

Rows last_axis_rows(const Call& call) {
  return last_axis_rows(call.schema(), call.input(call.schema().inputs.front().name).shape());
}

Shape one_for_each_row(const Call& call) {
  last_axis_rows(call);
  const Shape& whole = call.input(call.schema().inputs.front().name).shape();
  return Shape(whole.extents().first(whole.rank() - 1));
}

std::optional<TensorType> infer_row_statistic(const Call& call) {
  return TensorType{compute_type(call.dtype()), one_for_each_row(call)};
}

}  // namespace kernelgate
