// Which parts of a graph are evaluated together, so that memory follows the part and not the call.
#pragma once

#include <set>

#include "reference/graph/plan.h"

namespace kernelgate::reference {

struct OutputRegion {
  /// Its position among the graph's outputs.
  std::size_t output;
  Region region;
};

/// What it takes to compute some regions of a graph's outputs.
struct Schedule {
  struct Step {
    Region region;
    /// By operand.
    std::vector<Region> needs = {};
  };

  Schedule(const Plan& plan, std::vector<OutputRegion> regions);

  std::vector<OutputRegion> outputs;
  /// By node; null for one that the regions do not depend on.
  std::vector<std::unique_ptr<Step>> steps;
  /// The elements of its largest array, and no fewer than it holds at once.
  double largest = 0;
  double held = 0;
  /// Its time, in steps on one element.
  double work = 0;
  /// The elements of its matrix products' factors, whose unpacking is part of that.
  double factors = 0;
};

/// Some outputs, cut into tiles. Tile i of each is evaluated with tile i of the others.
struct Tiling {
  std::vector<std::size_t> outputs;
  /// Those of the first output, and of its tiles. The others are cut along the same axes.
  Extents whole;
  Extents tile;

  std::int64_t count() const;
  /// A tile of an output that has these extents.
  Region region(std::int64_t index, const Extents& extents) const;
  /// The tile of the first output's element with this row-major index.
  std::int64_t index_holding(std::int64_t element) const;
  Schedule schedule(const Plan& plan, std::int64_t index = 0) const;
};

struct TilingOptions {
  /// The outputs that are left out.
  std::set<std::size_t> without = {};
  /// Whether the first axis is cut even where that repeats much work.
  bool must_part_rows = false;
  /// Whether the tiles are for estimate(), to which a product's factors cost far less.
  bool is_for_estimates = false;
};

/// One or more, which cover each output that has elements once. Tiles fit a core's cache, unless
/// such small ones would repeat much work.
std::vector<Tiling> tilings_of(const Plan& plan, const TilingOptions& options = {});

/// If the graph takes more work than that, the *cells* of each output of which a few take far less.
/// Cells are small tiles, and a screen chooses among them.
std::vector<Tiling> cells_worth_screening(const Plan& plan, double most_exact_work);

}  // namespace kernelgate::reference
