#include "kernels/cpu/parallel.h"

#include <hwy/cache_control.h>
#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <cfenv>

#include "kernels/cpu/memory.h"

namespace kernelgate::cpu {

namespace {

/// Below this, the cheapest kernels finish in about the time that it takes to wake a thread.
constexpr std::int64_t kElementsPerThread = 16384;

/// A forked child has none of its parent's threads, and GCC's OpenMP would wait for them for ever.
/// So the team is dismissed before each fork, and either process starts another when it needs one.
[[maybe_unused]] const int kDismissesTeamAtFork = pthread_atfork(
    [] { omp_pause_resource(omp_pause_soft, omp_get_initial_device()); }, nullptr, nullptr);

/// Each worker has a run of tasks, and so meets the same data from call to call. It takes them in
/// turns, and then helps the others: on a shared machine, one core is often far slower than
/// another.
class Turns {
 public:
  Turns(std::int64_t tasks, std::int64_t elements, std::int64_t workers)
      : tasks_(tasks),
        runs_(std::min(workers, kMostRuns)),
        turns_(std::clamp<std::int64_t>(std::min(tasks, elements / kElementsPerThread) / runs_, 1,
                                        kMostTurns)) {
    for (std::int64_t run = 0; run < runs_; ++run) {
      cursors_[run].taken = 0;
    }
  }

  void take_all(int worker, const std::function<void(Interval, int)>& work) {
    for (std::int64_t step = 0; step < runs_; ++step) {
      const std::int64_t run = (worker + step) % runs_;
      const std::atomic_ref taken(cursors_[run].taken);
      while (taken.load(std::memory_order_relaxed) < turns_) {
        const std::int64_t turn = taken.fetch_add(1, std::memory_order_relaxed);
        if (turn < turns_)
          work({start_of(run * turns_ + turn), start_of(run * turns_ + turn + 1)}, worker);
      }
    }
  }

 private:
  static constexpr std::int64_t kMostRuns = 128;
  static constexpr std::int64_t kMostTurns = 16;

  struct alignas(kCacheLine) Cursor {
    std::int64_t taken;
  };

  std::int64_t start_of(std::int64_t turn) const { return tasks_ * turn / (runs_ * turns_); }

  std::int64_t tasks_;
  std::int64_t runs_;
  std::int64_t turns_;
  std::array<Cursor, kMostRuns> cursors_;
};

}  // namespace

void share_tasks(const Context& context, std::int64_t tasks, std::int64_t elements,
                 const std::function<void(Interval, int)>& work) {
  if (tasks == 0) return;
  const int threads = context.options().threads;
  const std::int64_t workers =
      std::min({std::int64_t{threads}, tasks, elements / kElementsPerThread});
  if (workers <= 1) {
    work({0, tasks}, 0);
    hwy::FlushStream();
    return;
  }
  Turns turns(tasks, elements, workers);
  // A thread keeps the mode that it started in, which is flush-to-zero if a framework had that on.
  femode_t callers_mode;
  fegetmode(&callers_mode);
  // The team keeps its size, idle members and all: OpenMP rebuilds one whose size changes.
#pragma omp parallel num_threads(threads)
  {
    if (const int worker = omp_get_thread_num(); worker < workers) {
      femode_t own_mode;
      fegetmode(&own_mode);
      fesetmode(&callers_mode);
      turns.take_all(worker, work);
      fesetmode(&own_mode);
    }
    // Streaming stores are not ordered by the barrier that follows.
    hwy::FlushStream();
  }
}

}  // namespace kernelgate::cpu
