// The error rules of gathers and scatters, each along the last axis. An index that may be off
// stands for every position within its error.
#pragma once

#include "kernelgate/error.h"
#include "reference/rules/reductions.h"

namespace kernelgate::reference {

/// The positions that an index may have, from `first` to `last`.
struct Positions {
  template <class Real>
  Positions(const Bounded<Real>& index, std::int64_t length)
      : is_valid(index.near() >= 0 && index.near() < length) {
    if (!is_valid) return;
    exact = static_cast<std::int64_t>(index.near());
    const auto reach = static_cast<std::int64_t>(std::min<Magnitude<Real>>(index.error(), length));
    first = std::max<std::int64_t>(exact - reach, 0);
    last = std::min(exact + reach, length - 1);
  }

  bool is_valid;
  std::int64_t exact = 0;
  std::int64_t first = 0;
  std::int64_t last = -1;
};

/// Calls visit(row of `indexed`, row of `index`, row of `values`), which says whether every index
/// was in range.
template <class Real, class Visit>
void for_each_indexed_row(const Array<Real>& indexed, const Array<Real>& index,
                          const Array<Real>& values, const Visit& visit) {
  std::atomic<bool> in_range = true;
  for_each_stretch({indexed.layout.outer(1), index.layout.outer(1), values.layout.outer(1)},
                   index.length(), [&](const Stretch& rows) {
                     for (std::int64_t row = 0; row < rows.count; ++row) {
                       if (!visit(row_of(indexed, rows.at(0, row)), row_of(index, rows.at(1, row)),
                                  row_of(values, rows.at(2, row)))) {
                         in_range = false;
                       }
                     }
                   });
  if (!in_range) throw Error("an index is out of range");
}

/// `value`, widened so that it may be `other` too.
template <class Real>
Bounded<Real> or_else(const Bounded<Real>& value, const Bounded<Real>& other, bool is_at_edge) {
  return Arithmetic<Real>::select({Real(1), 1, is_at_edge}, value, other);
}

template <class Real>
Array<Real> gathered(const Array<Real>& source, const Array<Real>& index) {
  const Array<Real> result = Array<Real>::make(index.layout.extents);
  for_each_indexed_row(source, index, result, [](Row<Real> from, Row<Real> indices, Row<Real> to) {
    for (std::int64_t at = 0; at < indices.length; ++at) {
      const Positions positions(indices[at], from.length);
      if (!positions.is_valid) return false;
      to[at] = from[positions.exact];
      for (std::int64_t other = positions.first; other <= positions.last; ++other) {
        to[at] = or_else(to[at], from[other], indices[at].is_at_edge());
      }
    }
    return true;
  });
  return result;
}

/// Where two values go to one position, either may stay.
template <class Real>
bool scatter_row(Row<Real> to, Row<Real> indices, Row<Real> from) {
  std::vector<bool> is_written(to.length);
  for (std::int64_t at = 0; at < indices.length; ++at) {
    const Positions positions(indices[at], to.length);
    if (!positions.is_valid) return false;
    const bool is_at_edge = indices[at].is_at_edge();
    const bool is_sure = positions.first == positions.last && !is_written[positions.exact];
    to[positions.exact] = or_else(from[at], is_sure ? from[at] : to[positions.exact], is_at_edge);
    for (std::int64_t other = positions.first; other <= positions.last; ++other) {
      to[other] = or_else(to[other], from[at], is_at_edge);
      is_written[other] = true;
    }
  }
  return true;
}

template <class Real>
Array<Real> scattered(const Array<Real>& base, const Array<Real>& index,
                      const Array<Real>& source) {
  const Array<Real> result = copy_of(base);
  for_each_indexed_row(result, index, source, scatter_row<Real>);
  return result;
}

template <class Real>
Array<Real> scatter_added(const Array<Real>& base, const Array<Real>& index,
                          const Array<Real>& source, const Arithmetic<Real>& rules) {
  const Array<Real> result = copy_of(base);
  for_each_indexed_row(result, index, source, [&](Row<Real> to, Row<Real> indices, Row<Real> from) {
    std::vector<Summation<Real>> sums(to.length);
    for (std::int64_t at = 0; at < indices.length; ++at) {
      const Positions positions(indices[at], to.length);
      if (!positions.is_valid) return false;
      const Bounded<Real> zero(0);
      const bool is_at_edge = indices[at].is_at_edge();
      const Bounded<Real>& term = from[at];
      for (std::int64_t other = positions.first; other <= positions.last; ++other) {
        const Bounded<Real>& otherwise = positions.first == positions.last ? term : zero;
        sums[other].add(other == positions.exact ? or_else(term, otherwise, is_at_edge)
                                                 : or_else(zero, term, is_at_edge));
      }
    }
    for (std::int64_t at = 0; at < to.length; ++at) {
      sums[at].add(to[at]);
      to[at] = sums[at].total(rules);
    }
    return true;
  });
  return result;
}

}  // namespace kernelgate::reference
