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

CostFunction per_element_cost(const Schema& schema, const Traffic& traffic) {
  return [&schema, traffic](const Sizes& sizes, DType dtype) {
    const double elements = product_of(sizes);
    const bool is_matrix = sizes.contains("rows");
    const double statistics = is_matrix ? kStatisticsBytesPerRow * sizes.at("rows") : 0;
    const double sums = is_matrix ? kRunningSumBytesPerColumn * sizes.at("columns") : 0;
    const double inputs = elements * full_size_input_bytes(schema, dtype);
    return Cost{.traffic_bytes = elements * bytes_moved(traffic, dtype),
                .operations = elements,
                .input_bytes = inputs,
                // Each full-size input may have an output to match, and there may be a mask.
                .output_bytes = inputs + elements + statistics,
                .reference_bytes = statistics + sums};
  };
}

CostFunction per_element_graph_cost(const Schema& schema, const Traffic& traffic) {
  // About so many nodes see each element. A tile holds a few values of each element of a row.
  constexpr double kSteps = 12;
  constexpr double kBytesPerColumn = 256;
  return [plain = per_element_cost(schema, traffic)](const Sizes& sizes, DType dtype) {
    Cost cost = plain(sizes, dtype);
    cost.operations *= kSteps;
    if (sizes.contains("rows")) cost.reference_bytes += kBytesPerColumn * sizes.at("columns");
    return cost;
  };
}

}  // namespace kernelgate::verify
