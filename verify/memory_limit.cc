#include "verify/memory_limit.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "kernelgate/error.h"
#include "kernels/core/validator.h"
#include "verify/recipe.h"

namespace kernelgate::verify {
namespace {

/// The machine's memory, or the container's limit if that is lower.
double memory_bytes() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(getpagesize());
  double limit = 0;
  if (std::ifstream("/sys/fs/cgroup/memory.max") >> limit) bytes = std::min(bytes, limit);
  return bytes;
}

/// About the most memory that checking one call takes, with `copies` of its tensors.
double bytes_to_check(const Schema& schema, DType dtype, const Shape& shape, std::size_t copies) {
  // Each full-size input may have an output to match; one more byte is for a mask.
  std::int64_t per_element = 1 + 2 * size_of(dtype);
  for (const InputSpec& input : schema.inputs) {
    if (input.shape == ShapeRule::like_main)
      per_element += 2 * size_of(type_under(input.type, dtype));
  }
  double bytes = static_cast<double>(per_element) * static_cast<double>(shape.elements());
  const Layout layout = recipe_for(schema).layout;
  if (layout == Layout::elements || shape.rank() == 0) return bytes * static_cast<double>(copies);
  // Per-row statistics, and a reference's running sums for each column, exist even with no rows.
  constexpr double kBytesPerRow = 16;
  constexpr double kBytesPerColumn = 192;
  const std::int64_t columns = shape[shape.rank() - 1];
  const std::int64_t rows = shape.elements() / std::max<std::int64_t>(columns, 1);
  if (layout == Layout::rows) bytes += kBytesPerRow * static_cast<double>(rows);
  return bytes * static_cast<double>(copies) + kBytesPerColumn * static_cast<double>(columns);
}

}  // namespace

void require_memory(double bytes, std::string_view what) {
  // The rest is for the system and for whatever else runs.
  static const double usable = 0.8 * memory_bytes();
  if (bytes <= usable) return;
  throw Error(fmt::format("{} needs about {:.1f} GB of memory, and {:.1f} GB can be used here",
                          what, bytes / 1e9, usable / 1e9));
}

void require_memory(const Case& description, std::size_t backends) {
  require_memory(
      bytes_to_check(*description.schema, description.dtype, description.shape, 1 + backends),
      description.stem());
}

void require_memory(const Problem& problem, std::size_t backends, std::string_view what) {
  require_memory(
      bytes_to_check(*problem.schema, problem.call().dtype(), problem.shape(), 1 + backends), what);
}

}  // namespace kernelgate::verify
