// The cases of one verify run, and the running of them.
#pragma once

#include <limits>

#include "engine/sharding.h"

namespace kernelgate::engine {

struct Plan {
  struct Item {
    Planned planned;
    std::optional<Reply> reply = {};
  };
  std::vector<Item> items;
  /// How many of its cases fit in memory at once.
  double most_at_once = std::numeric_limits<double>::infinity();

  std::vector<const Planned*> cases() const {
    std::vector<const Planned*> all(items.size());
    std::ranges::transform(items, all.begin(), [](const Item& item) { return &item.planned; });
    return all;
  }

  void add(Item item, double times_that_it_fits) {
    items.push_back(std::move(item));
    most_at_once = std::min(most_at_once, times_that_it_fits);
  }
};

/// Gives each item its reply, unless the run is interrupted. One that there is no time for is
/// passed over.
void carry_out(Session& session, Plan& plan,
               std::span<const verify::BackendUnderTest> tested_backends);

}  // namespace kernelgate::engine
