// Chooses the cells of a large output that are judged exactly, by how a kernel's elements differ
// from their estimates. docs/large-cases.md has the reasons.
#pragma once

#include <set>

#include "reference/graph/tiling.h"
#include "verify/judge/output_judge.h"

namespace kernelgate::verify {

class OutputScreen final : public reference::Screen {
 public:
  /// The judges are those of one output. The key chooses the sample.
  OutputScreen(const reference::Tiling& cells, std::span<OutputJudge* const> judges,
               std::uint64_t key);

  void add(const reference::Region& region, const double* estimates) override;
  std::vector<std::int64_t> next_cells() override;

 private:
  /// Each is the largest among a cell's blocks, which have about 256 elements.
  enum Measure : std::uint8_t {
    kElementError,  ///< An element's error, in its own ULPs.
    kPeakError,     ///< The same, in the block's usual ULP, since a sum may cancel.
    kBlockError,    ///< The root mean square error, in that ULP.
    kSize,          ///< That ULP.
    kMeasures,
  };

  /// One kernel's tensor.
  struct Compared {
    Tensor tensor;
    std::vector<OutputJudge*> judges = {};
    /// By measure, and then by cell.
    std::array<std::vector<double>, kMeasures> scores = {};
    /// The cells that stand out and are not yet judged, with the worst last.
    std::vector<std::int64_t> suspects = {};
  };

  void choose(std::int64_t cell, std::vector<std::int64_t>& cells);
  std::vector<std::int64_t> first_cells();

  reference::Tiling cells_;
  std::uint64_t key_;
  std::vector<Compared> compared_;
  std::set<std::int64_t> chosen_;
};

}  // namespace kernelgate::verify
