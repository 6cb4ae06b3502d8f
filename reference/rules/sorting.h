// The error rule of a sort. An element may be any that a near tie could bring to its place.
#pragma once

#include "reference/rules/ordering.h"
#include "reference/rules/reductions.h"

namespace kernelgate::reference {

template <class Real>
void reorder_row(Row<Real> values, Row<Real> keys, Row<Real> to, Reorder direction,
                 bool are_ties_open) {
  std::vector<Interval> of_keys(keys.length);
  std::vector<Interval> of_values(keys.length);
  bool is_at_edge = false;
  for (std::int64_t at = 0; at < keys.length; ++at) {
    const Bounded<Real>& key = keys[at];
    of_keys[at] = {key.near(),
                   key.passes_edge() ? radius_at_edge(key.near(), key.is_masked()) : key.error()};
    of_values[at] = {values[at].near(), values[at].error()};
    is_at_edge = is_at_edge || (key.passes_edge() && !key.is_masked());
  }
  for (const Ordering::Move& move : Ordering(of_keys, are_ties_open).moves(of_values, direction)) {
    const Bounded<Real>& x = values[move.from];
    const auto spread = static_cast<Magnitude<Real>>(move.spread);
    to[move.to] = {x.value, std::max(x.error(), spread),
                   x.is_at_edge() || is_at_edge || std::isinf(spread)};
  }
}

template <class Real>
Array<Real> reordered(const Array<Real>& values, const Array<Real>& keys, Reorder direction,
                      bool are_ties_open) {
  const Array<Real> result = Array<Real>::make(values.layout.extents);
  for_each_stretch({values.layout.outer(1), keys.layout.outer(1), result.layout.outer(1)},
                   8 * keys.length(), [&](const Stretch& rows) {
                     for (std::int64_t row = 0; row < rows.count; ++row) {
                       reorder_row(row_of(values, rows.at(0, row)), row_of(keys, rows.at(1, row)),
                                   row_of(result, rows.at(2, row)), direction, are_ties_open);
                     }
                   });
  return result;
}

}  // namespace kernelgate::reference
