#include "verify/model/cost.h"

#include "kernels/core/validator.h"

namespace kernelgate::verify {
namespace {

constexpr double kStatisticsBytesPerRow = 16;
constexpr double kRunningSumBytesPerColumn = 192;

std::int64_t bytes_moved(const Traffic& traffic, DType dtype) {
  const bool extra = traffic.narrow_copy && dtype != compute_type(dtype);
  return (traffic.storage + (extra ? 1 : 0)) * size_of(dtype) +
         traffic.compute * size_of(compute_type(dtype)) + traffic.bytes;
}

std::int64_t full_size_input_bytes(const Schema& schema, DType dtype) {
  std::int64_t bytes = size_of(dtype);
  for (const InputSpec& input : schema.inputs) {
    if (input.shape == ShapeRule::like_main) bytes += size_of(type_under(input.type, dtype));
  }
  return bytes;
}

}  // namespace

CostFunction per_element_cost(const Schema& schema, const Traffic& traffic, bool is_graph) {
  // About so many nodes of a graph see each element. A tile holds a few values of each in a row.
  const double steps = is_graph ? 12 : 1;
  const double column_bytes = kRunningSumBytesPerColumn + (is_graph ? 256 : 0);
  return [&schema, traffic, steps, column_bytes](const Sizes& sizes, DType dtype) {
    const double elements = product_of(sizes);
    const bool is_matrix = sizes.contains("rows");
    const double statistics = is_matrix ? kStatisticsBytesPerRow * sizes.at("rows") : 0;
    const double inputs = elements * full_size_input_bytes(schema, dtype);
    Cost cost{.traffic_bytes = elements * bytes_moved(traffic, dtype),
              .operations = elements * steps,
              .input_bytes = inputs,
              // Each full-size input may have an output to match, and there may be a mask.
              .output_bytes = inputs + elements + statistics,
              .reference_bytes = statistics + (is_matrix ? column_bytes * sizes.at("columns") : 0)};
    if (traffic.amend != nullptr) traffic.amend(cost, sizes, dtype);
    return cost;
  };
}

}  // namespace kernelgate::verify
