// Sharing work between threads. A kernel's tasks depend on its shapes alone, never on the number
// of threads, which is why its results do not either.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>

#include "kernelgate/context.h"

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
                 const std::function<void(Interval)>& work);

/// Gives each thread one run of the tasks. `elements`, the size of the whole job, decides how
/// many threads are worth waking. `work` must not throw.
template <class Work>
void parallel_tasks(const Context& context, std::int64_t tasks, std::int64_t elements,
                    const Work& work) {
  // A std::function that holds only a reference does not allocate.
  share_tasks(context, tasks, elements, std::cref(work));
}

/// Gives each thread one run of [0, count).
template <class Work>
void parallel_elements(const Context& context, std::int64_t count, const Work& work) {
  constexpr std::int64_t kGrain = 1024;
  parallel_tasks(context, pieces_of(count, kGrain), count, [&](Interval grains) {
    work(Interval{grains.begin * kGrain, std::min(grains.end * kGrain, count)});
  });
}

/// Shares out a list's elements as if its tensors stood end to end: work(member, elements).
template <class Work>
void parallel_list(const Context& context, std::span<const Tensor> list, const Work& work) {
  std::int64_t total = 0;
  for (const Tensor& tensor : list) {
    total += tensor.elements();
  }
  parallel_elements(context, total, [&](Interval share) {
    std::int64_t start = 0;
    for (std::size_t member = 0; member < list.size() && start < share.end; ++member) {
      const std::int64_t count = list[member].elements();
      const Interval own{std::max<std::int64_t>(share.begin - start, 0),
                         std::min(share.end - start, count)};
      if (own.size() > 0) work(member, own);
      start += count;
    }
  });
}

}  // namespace kernelgate::cpu
