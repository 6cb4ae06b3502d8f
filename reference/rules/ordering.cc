#include "reference/rules/ordering.h"

#include <deque>
#include <numeric>

namespace kernelgate::reference {

Ordering::Ordering(std::span<const Interval> keys, bool are_ties_open)
    : indices(keys.size()), first_rival(keys.size()), last_rival(keys.size()) {
  const std::int64_t count = std::ssize(keys);
  std::iota(indices.begin(), indices.end(), 0);
  const auto is_greater = [keys](std::int64_t a, std::int64_t b) {
    return !std::isnan(keys[b].centre) && !(keys[a].centre <= keys[b].centre);
  };
  std::ranges::sort(indices, [&](std::int64_t a, std::int64_t b) {
    return a < b ? !is_greater(b, a) : is_greater(a, b);
  });
  // The least that a key up to each place may be, and the most that one from there on may be.
  std::vector<Extended> least(count);
  std::vector<Extended> most(count);
  for (std::int64_t up = 0, down = count - 1; up < count; ++up, --down) {
    const Extended low = keys[indices[up]].low();
    const Extended high = keys[indices[down]].high();
    least[up] = up == 0 ? low : std::min(least[up - 1], low);
    most[down] = up == 0 ? high : std::max(most[down + 1], high);
  }
  const auto may_swap = [&](std::int64_t earlier, std::int64_t later) {
    return are_ties_open ? least[earlier] <= most[later] : least[earlier] < most[later];
  };
  for (std::int64_t place = 0, first = 0, last = 0; place < count; ++place) {
    while (first < place && !may_swap(first, place)) {
      ++first;
    }
    last = std::max(last, place);
    while (last + 1 < count && may_swap(place, last + 1)) {
      ++last;
    }
    first_rival[place] = first;
    last_rival[place] = last;
  }
}

std::vector<Extended> Ordering::maxima_of_rivals(const std::vector<Extended>& by_place) const {
  std::vector<Extended> maxima(by_place.size());
  // The places that may yet be a window's largest, in falling order of their values.
  std::deque<std::int64_t> leaders;
  for (std::int64_t place = 0, next = 0; place < std::ssize(maxima); ++place) {
    for (; next <= last_rival[place]; leaders.push_back(next++)) {
      while (!leaders.empty() && by_place[leaders.back()] <= by_place[next]) {
        leaders.pop_back();
      }
    }
    while (leaders.front() < first_rival[place]) {
      leaders.pop_front();
    }
    maxima[place] = by_place[leaders.front()];
  }
  return maxima;
}

std::vector<Ordering::Move> Ordering::moves(std::span<const Interval> values,
                                            Reorder direction) const {
  std::vector<Move> all(values.size());
  std::vector<Extended> highs(values.size());
  std::vector<Extended> negated_lows(values.size());
  for (std::int64_t place = 0; place < std::ssize(all); ++place) {
    const std::int64_t index = indices[place];
    all[place] = direction == Reorder::sort ? Move{index, place, 0} : Move{place, index, 0};
    highs[place] = values[all[place].from].high();
    negated_lows[place] = -values[all[place].from].low();
  }
  highs = maxima_of_rivals(highs);
  negated_lows = maxima_of_rivals(negated_lows);
  for (std::size_t place = 0; place < all.size(); ++place) {
    const Extended centre = values[all[place].from].centre;
    const Extended low = -negated_lows[place];
    if (first_rival[place] == last_rival[place] || low == highs[place]) continue;
    all[place].spread = std::isfinite(centre) ? std::max(highs[place] - centre, centre - low)
                                              : std::numeric_limits<Extended>::infinity();
  }
  return all;
}

}  // namespace kernelgate::reference
