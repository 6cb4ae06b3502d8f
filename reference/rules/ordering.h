// The order of a row's keys, where each key is known only to within its error.
#pragma once

#include <span>
#include <vector>

#include "reference/numbers/formats.h"

namespace kernelgate::reference {

struct Interval {
  Extended centre = 0;
  Extended radius = 0;

  /// Either is infinite if the radius is, or if there is a NaN.
  Extended low() const { return -Interval{-centre, radius}.high(); }
  Extended high() const {
    return std::isnan(centre + radius) ? std::numeric_limits<Extended>::infinity()
                                       : centre + radius;
  }
};

/// The radius of a key that has come to the edge of its type's range. A kernel's may be anything,
/// unless it is so far below zero that it can only tie with others like it.
inline Extended radius_at_edge(Extended key, bool is_masked) {
  return is_masked ? -0.9L * key : std::numeric_limits<Extended>::infinity();
}

/// `sort` takes each element to its key's place in the order, and `unsort` takes it back.
enum class Reorder : std::uint8_t { sort, unsort };

/// Largest first, and equal keys as they come. A sound kernel may swap two keys whose intervals
/// overlap, and if `are_ties_open` two that are equal. It may put a NaN anywhere.
class Ordering {
 public:
  Ordering(std::span<const Interval> keys, bool are_ties_open);

  struct Move {
    std::int64_t from;
    std::int64_t to;
    /// How far from that value another may lie that can come to the same place; 0 if none can.
    Extended spread;
  };
  /// One for each value.
  std::vector<Move> moves(std::span<const Interval> values, Reorder direction) const;

  /// By place in the order: the key's index, and the places whose keys may come there instead.
  std::vector<std::int64_t> indices;
  std::vector<std::int64_t> first_rival;
  std::vector<std::int64_t> last_rival;

 private:
  /// For each place, the largest of `by_place` among its rivals.
  std::vector<Extended> maxima_of_rivals(const std::vector<Extended>& by_place) const;
};

}  // namespace kernelgate::reference
