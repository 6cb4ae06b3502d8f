#pragma once

#include <map>
#include <mutex>

#include "engine/workers/job_executor.h"

namespace kernelgate::engine {

/// How the OpenMP threads of a worker wait between two calls.
enum class IdleThreads : std::uint8_t {
  /// Workers that share the cores must not spin.
  sleep,
  /// Long enough to last from one call to the next. With OpenMP's own milliseconds, a busy process
  /// leaves one thread spinning on the core that the other needs.
  spin_briefly,
  /// As they would in a user's program.
  as_usual,
};

/// Gets jobs done, and turns the death of a worker into a verdict.
class Dispatcher {
 public:
  using Submit = std::function<Reply(Job)>;

  /// It adds the options' plug-ins to `registry`, and throws Error if one does not load. Its
  /// arguments must outlive it.
  Dispatcher(const Options& options, const RunEnvironment& environment, IdleThreads idle_threads,
             Registry& registry);

  /// The names of the plug-ins' backends.
  const std::vector<std::string>& plugins() const { return plugins_; }

  /// What the calls of each Python function have been like.
  const std::map<std::string, reports::ExternalKernels>& seen() const { return seen_; }

  bool is_in_process() const { return in_process_.has_value(); }

  /// Calls work(0) to work(count − 1), from up to `most_at_once` threads that each have a worker.
  /// Returns false if it was interrupted. Any other exception stops all, and is thrown again.
  bool share(std::size_t count, double most_at_once,
             const std::function<void(std::size_t, const Submit&)>& work);

  /// Does one job in a fresh worker. Throws Interrupted.
  Reply submit(Job job);

 private:
  Reply noted(Reply reply);
  Reply submit_to(std::optional<Worker>& worker, Job job);
  WorkerResponse ask(std::optional<Worker>& worker, Job job);
  double seconds_for(const Job& job, const std::string& stage);
  /// Records a backend's death, and gives its judgement.
  reports::Judgement death_of(const Job& job, const BackendName& tested,
                              const WorkerResponse& response);
  bool has_timed_out_too_often(const Job& job, const BackendName& tested);

  const Options& options_;
  const Registry& registry_;
  std::ostream* notes_;
  WorkerCommand command_;
  std::optional<JobExecutor> in_process_;
  std::vector<std::string> plugins_;

  std::mutex mutex_;
  /// By backend, then by operator and type.
  std::map<std::string, std::map<std::string, int>> timeouts_;
  std::map<std::string, reports::ExternalKernels> seen_;
};

}  // namespace kernelgate::engine
