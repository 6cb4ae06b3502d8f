// Operators that reduce each row, and may then write it. A row of one panel stays in local memory,
// and a longer one is read again for the writing.
//
// An operator has the types `Element` and `Sums`, whose operator+ merges two parts of a row, and:
//
//   read(staged, is_second_read)          fills the buffers with a segment
//   summarize(staged)                     its Sums
//   conclude(core, row, sums, is_leader)  two values for write(); the leader stores the row's own
//   write(core, staged, values)           if it has kWrites
//   weight                                if it has a PerColumn input, which goes to `gains`
#pragma once

#include "kernels/xpu/teams.h"

namespace kernelgate::xpu {

/// A core's segment of a row.
template <class T>
struct StagedSegment {
  /// One more buffer, of T or less, may be taken for a moment.
  static constexpr int kBytesPerColumn = 3 * sizeof(T) + sizeof(float);

  StagedSegment(Core& core, int size) : main(core, size), other(core, size), gains(core, size) {}

  Local<T> main;
  Local<T> other;
  Local<float> gains;
  /// Where it starts in the matrix, and its length.
  std::int64_t first = 0;
  int count = 0;
};

template <class Op>
struct ReduceRows {
  using Staged = StagedSegment<typename Op::Element>;

  Op op;
  Blocks rows;
  Teams teams;

  /// Calls visit(segment) for each of the core's segments of a row, once `staged` has its place.
  template <class Visit>
  void pass(const Core& core, std::int64_t row, Staged& staged, const Visit& visit) const {
    for (std::int64_t panel = 0; panel < teams.panels && row < rows.count(); ++panel) {
      const Segment segment = teams.segment(core, panel);
      const std::int64_t count =
          std::min<std::int64_t>(segment.count, rows.length(row) - segment.column);
      if (count <= 0) return;
      staged.first = rows.first(row) + segment.column;
      staged.count = static_cast<int>(count);
      visit(segment);
    }
  }

  void stage_gains([[maybe_unused]] Core& core, [[maybe_unused]] Segment segment,
                   [[maybe_unused]] Staged& staged) const {
    if constexpr (requires { op.weight; }) op.weight.stage(core, segment, staged.gains);
  }

  void operator()(Core& core) const {
    Staged staged(core, teams.segment_size);
    const bool is_held = teams.panels == 1;
    if (is_held) stage_gains(core, teams.segment(core, 0), staged);
    teams.for_each_row(core, [&](std::int64_t row) {
      typename Op::Sums sums;
      pass(core, row, staged, [&](Segment /*segment*/) {
        op.read(staged, false);
        sums = sums + op.summarize(staged);
      });
      sums = sum_in_team(core, sums, teams.size);
      if (row >= rows.count()) return;
      [[maybe_unused]] const Pair<float> values =
          op.conclude(core, row, sums, teams.is_leader(core));
      if constexpr (Op::kWrites) {
        pass(core, row, staged, [&](Segment segment) {
          if (!is_held) {
            stage_gains(core, segment, staged);
            op.read(staged, true);
          }
          op.write(core, staged, values);
        });
      }
    });
  }
};

template <class Op>
void reduce_rows(Driver& driver, const Op& op, const Blocks& rows) {
  const Teams teams =
      Teams::over(driver, {rows.count(), rows.size}, ReduceRows<Op>::Staged::kBytesPerColumn);
  driver.launch(teams.grid(driver, teams.steps()), ReduceRows<Op>{op, rows, teams});
}

/// The sum of term(at) over so many elements.
template <class Term>
Compensated<float> sum_over(int count, const Term& term) {
  LaneSums sums;
  for_each_vector(count, [&](At at) { sums.add(at.keep(term(at))); });
  return sums.compensated();
}

}  // namespace kernelgate::xpu
