#include "verify/memory_limit.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "kernelgate/error.h"
#include "kernels/core/validator.h"
#include "kernels/ops/rows.h"
#include "verify/input_maker.h"

namespace kernelgate::verify {
namespace {

/// The machine's memory, or the container's limit if that is lower.
double memory_bytes() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize());
  double limit = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit) bytes = std::min(bytes, limit);
  return bytes;
}

/// The rows and columns of the main input, or none where the operator does not have them.
Rows rows_of(const Problem& problem, const Shape& shape) {
  const Layout layout = recipe_for(*problem.schema).layout;
  if (layout == Layout::columns && shape.rank() == 2) return {shape[0], shape[1]};
  if (layout != Layout::rows) return {};
  try {
    return normalized_rows(*problem.schema, shape, problem.call().integer("begin_norm_axis"));
  } catch (const ArgumentError&) {
    return {};  // The case is refused for this before it takes any memory.
  }
}

/// About the most memory that checking one call takes. Only the problem's attributes are read.
double bytes_to_check(const Problem& problem, DType dtype, const Shape& shape, std::size_t copies) {
  std::int64_t inputs = size_of(dtype);
  for (const InputSpec& input : problem.schema->inputs) {
    if (input.shape == ShapeRule::like_main) inputs += size_of(type_under(input.type, dtype));
  }
  // Each full-size input may have an output to match; one more byte is for a mask.
  const auto per_element = static_cast<double>(inputs + copies * (2 * inputs + 1));
  // Per-row statistics, and a reference's running sums for each column.
  constexpr double kBytesPerRow = 16;
  constexpr double kBytesPerColumn = 192;
  const Rows rows = rows_of(problem, shape);
  return per_element * shape.elements() + (1 + copies) * kBytesPerRow * rows.count +
         kBytesPerColumn * rows.width;
}

}  // namespace

double require_memory(double bytes, std::string_view what) {
  // The rest is for the system and for whatever else runs.
  static const double usable = 0.8 * memory_bytes();
  if (bytes <= usable) return usable / std::max(bytes, 1.0);
  throw Error(fmt::format("{} needs about {:.1f} GB of memory, and {:.1f} GB can be used here",
                          what, bytes / 1e9, usable / 1e9));
}

double require_memory(const Case& description, std::size_t copies) {
  return require_memory(
      bytes_to_check(without_inputs(description), description.dtype, description.shape, copies),
      description.stem());
}

double require_memory(const Problem& problem, std::size_t copies, std::string_view what) {
  return require_memory(bytes_to_check(problem, problem.call().dtype(), problem.shape(), copies),
                        what);
}

}  // namespace kernelgate::verify
