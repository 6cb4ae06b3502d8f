#include "kernels/cpu/parallel.h"

#include <hwy/cache_control.h>
#include <omp.h>

namespace kernelgate::cpu {

void share_tasks(const Context& context, std::int64_t tasks, std::int64_t elements,
                 const std::function<void(Interval)>& work) {
  // Below this, the cheapest kernels finish in about the time that it takes to wake a thread.
  constexpr std::int64_t kElementsPerThread = 16384;
  if (tasks == 0) return;
  const int threads = context.options().threads;
  const std::int64_t wanted =
      std::min({std::int64_t{threads}, tasks, elements / kElementsPerThread});
  if (wanted <= 1) {
    work({0, tasks});
    hwy::FlushStream();
    return;
  }
  // The team keeps its size, idle members and all: OpenMP rebuilds one whose size changes.
#pragma omp parallel num_threads(threads)
  {
    const std::int64_t workers = std::min<std::int64_t>(wanted, omp_get_num_threads());
    const std::int64_t worker = omp_get_thread_num();
    if (worker < workers) work({tasks * worker / workers, tasks * (worker + 1) / workers});
    // Streaming stores are not ordered by the barrier that follows.
    hwy::FlushStream();
  }
}

}  // namespace kernelgate::cpu
