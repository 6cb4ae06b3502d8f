// Sharing work between threads. A kernel's tasks depend on its shapes alone, never on the number
// of threads, which is why its results do not either.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>

#include "kernels/cpu/memory.h"

namespace kernelgate::cpu {

/// The half-open range [begin, end).
struct Interval {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  std::int64_t size() const { return end - begin; }
};

constexpr std::int64_t pieces_of(std::int64_t count, std::int64_t size) {
  return (count + size - 1) / size;
}

/// The `index`th piece when [0, count) is cut into pieces of `size`.
constexpr Interval piece(std::int64_t index, std::int64_t size, std::int64_t count) {
  return {std::min(index * size, count), std::min((index + 1) * size, count)};
}

void share_tasks(const Context& context, std::int64_t tasks, std::int64_t elements,
                 const std::function<void(Interval, int)>& work);

/// Shares out the tasks in runs: work(tasks) or work(tasks, thread). `elements`, the size
/// of the whole job, decides how many threads are worth waking. `work` must not throw.
template <class Work>
void parallel_tasks(const Context& context, std::int64_t tasks, std::int64_t elements,
                    const Work& work) {
  // A std::function that holds only a reference does not allocate.
  share_tasks(context, tasks, elements, [&work](Interval own, [[maybe_unused]] int thread) {
    if constexpr (std::is_invocable_v<Work, Interval>) {
      work(own);
    } else {
      work(own, thread);
    }
  });
}

/// Shares out [0, count) in runs.
template <class Work>
void parallel_elements(const Context& context, std::int64_t count, const Work& work) {
  constexpr std::int64_t kGrain = 1024;
  parallel_tasks(context, pieces_of(count, kGrain), count, [&](Interval grains) {
    work(Interval{grains.begin * kGrain, std::min(grains.end * kGrain, count)});
  });
}

/// Shares out a list's elements as if its tensors stood end to end: work(member, elements).
template <class Work>
void parallel_list(Context& context, std::span<const Tensor> list, const Work& work) {
  std::int64_t* starts = std::get<0>(scratch<std::int64_t>(context, std::ssize(list) + 1));
  starts[0] = 0;
  for (std::size_t member = 0; member < list.size(); ++member) {
    starts[member + 1] = starts[member] + list[member].elements();
  }
  parallel_elements(context, starts[list.size()], [&](Interval share) {
    const std::int64_t* start = std::upper_bound(starts, starts + list.size(), share.begin) - 1;
    for (; start[0] < share.end; ++start) {
      const Interval own{std::max(share.begin, start[0]) - start[0],
                         std::min(share.end, start[1]) - start[0]};
      if (own.size() > 0) work(start - starts, own);
    }
  });
}

}  // namespace kernelgate::cpu
