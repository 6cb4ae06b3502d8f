// What one call takes. Time limits, shards, the memory check, the precision of the reference and
// the roofline all follow from it.
#pragma once

#include <functional>

#include "verify/model/dimensions.h"

namespace kernelgate::verify {

struct Cost {
  /// The fewest bytes that a kernel can read and write.
  double traffic_bytes = 0;
  /// Steps of the formula's innermost loop: one for each element of a norm, and M·K·N in a product.
  double operations = 0;
  /// The most memory that the inputs, the outputs and the reference's own sums take.
  double input_bytes = 0;
  double output_bytes = 0;
  double reference_bytes = 0;
  /// For the roofline, with a multiply-add as two. It is 0 where memory is sure to be the bound.
  double flops = 0;
};

using CostFunction = std::function<Cost(const Sizes&, DType storage)>;

/// Bytes moved per element: so many of the storage type, so many of the compute type, and more.
struct Traffic {
  int storage = 0;
  int compute = 0;
  int bytes = 0;
  /// One more of the storage type if that is narrower than the compute type.
  bool narrow_copy = false;
  /// Adds what the operator takes beyond that.
  void (*amend)(Cost&, const Sizes&, DType) = nullptr;
};

/// For an operator that does a fixed amount of work on each element of its main input.
CostFunction per_element_cost(const Schema& schema, const Traffic& traffic, bool is_graph);

}  // namespace kernelgate::verify
