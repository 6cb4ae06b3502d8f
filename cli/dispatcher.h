#pragma once

#include <map>
#include <mutex>
#include <ostream>

#include "cli/workshop.h"

namespace kernelgate::cli {

/// Gets jobs done, and turns the death of a worker into a verdict.
class Dispatcher {
 public:
  using Submit = std::function<Reply(Job)>;

  /// `program` is the one to start as a worker. What kernels print goes to `errors`. It adds the
  /// request's plug-ins to `registry`, which must outlive it, and throws Error if one does not
  /// load.
  Dispatcher(const Request& request, const std::string& program, Registry& registry,
             std::ostream& errors);

  /// The names of the plug-ins' backends.
  const std::vector<std::string>& plugins() const { return plugins_; }

  /// Calls work(0) to work(count − 1), from up to `most_at_once` threads that each have a worker.
  /// Returns false if it was interrupted. Any other exception stops all, and is thrown again.
  bool share(std::size_t count, double most_at_once,
             const std::function<void(std::size_t, const Submit&)>& work);

  /// One job, in a fresh worker. Throws Interrupted.
  Reply submit(Job job);

 private:
  Reply submit_to(std::optional<verify::Worker>& worker, Job job);
  verify::Exchange ask(std::optional<verify::Worker>& worker, const Job& job);
  double seconds_for(const Job& job, const std::string& stage);
  /// Records an entrant's death, and gives its judgement.
  reports::Judgement death_of(const Job& job, const Entrant& entrant,
                              const verify::Exchange& exchange);
  bool has_timed_out_too_often(const Job& job, const Entrant& entrant);

  const Request& request_;
  const Registry& registry_;
  std::ostream& errors_;
  verify::WorkerCommand command_;
  std::optional<Workshop> in_process_;
  std::vector<std::string> plugins_;

  std::mutex mutex_;
  /// By backend, then by operator and type.
  std::map<std::string, std::map<std::string, int>> timeouts_;
};

}  // namespace kernelgate::cli
