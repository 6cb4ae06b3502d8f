#include "engine/workers/dispatcher.h"

#include <atomic>
#include <ostream>
#include <thread>

#include "engine/option_table.h"
#include "kernelgate/context.h"
#include "text/text.h"
#include "verify/execute/interruption.h"

namespace kernelgate::engine {
namespace {

using reports::Judgement;
using reports::Verdict;

/// After this many, a kernel's other cases are skipped. Waiting for them could take hours.
constexpr int kMostTimeouts = 10;

std::string kernel_of(const Job& job) {
  return job.on.subject.op + " " + job.on.subject.dtype;
}

/// Says how the worker ended, and adds the last lines that it printed.
std::string account_of(const WorkerResponse& response) {
  constexpr std::size_t kMostBytes = 600;
  std::string_view last = trimmed(response.output);
  last.remove_prefix(last.size() - std::min(last.size(), kMostBytes));
  return response.ending + (last.empty() ? "" : "\n") + std::string(last);
}

int default_workers() {
  // Each worker has its own team of threads, so one worker a core would swamp a large machine.
  constexpr int kMost = 8;
  return std::min(default_context().options().threads, kMost);
}

std::vector<std::string> settings_for(IdleThreads idle_threads) {
  if (idle_threads == IdleThreads::as_usual) return {};
  return {idle_threads == IdleThreads::sleep ? "OMP_WAIT_POLICY=passive" : "GOMP_SPINCOUNT=1000"};
}

}  // namespace

Dispatcher::Dispatcher(const Options& options, const RunEnvironment& environment,
                       IdleThreads idle_threads, Registry& registry)
    : options_(options),
      registry_(registry),
      notes_(environment.notes),
      command_{environment.worker, environment.worker_words, settings_for(idle_threads)} {
  if (command_.words.empty()) command_.words = {environment.program, std::string(kWorkerFlag)};
  if (options.in_process || environment.worker.empty()) {
    in_process_.emplace(options, environment.operators, registry,
                        [](std::string_view /*stage*/) {});
  }
  if (options.plugins.empty()) return;
  for (const verify::PluginInfo& plugin : submit({.task = Task::list_plugins}).plugins) {
    add_plugin_proxy(plugin, registry);
    plugins_.push_back(plugin.name);
  }
}

double Dispatcher::seconds_for(const Job& job, const std::string& stage) {
  // A first call may have to start a driver or compile. The simulator may give a row of three
  // elements a thousand fibers.
  constexpr double kSecondsToStart = 20;
  constexpr double kOperationsPerSecond = 1e5;
  constexpr double kSimulatedOperationsPerSecond = 1e3;
  constexpr double kTimedCalls = 20;
  constexpr double kSlowerOnAGpu = 5;
  const double operations = job.on.operations;
  if (stage == kBothKernels) {
    return kSecondsToStart +
           kTimedCalls * std::max(options_.timeout, operations / kOperationsPerSecond);
  }
  const auto backend = std::ranges::find(registry_.backends(), stage, &Backend::name);
  const bool is_loading = backend == registry_.backends().end();
  if (is_loading) return std::max(options_.timeout, kSlowerOnAGpu * kSecondsToStart);
  if (options_.timeout > 0) return options_.timeout;
  double start = kSecondsToStart * ((*backend)->hardware().empty() ? 1 : kSlowerOnAGpu);
  // Without a baseline the run has failed by now, so a false timeout costs less than waiting does.
  if (const std::lock_guard lock(mutex_); timeouts_.contains(stage) && options_.baseline.empty()) {
    start /= 10;
  }
  const bool is_simulated = (*backend)->traits().fidelity == Fidelity::simulated;
  return start + operations /
                     (is_simulated ? kSimulatedOperationsPerSecond : kOperationsPerSecond) *
                     (job.task == Task::time ? kTimedCalls : 1);
}

WorkerResponse Dispatcher::ask(std::optional<Worker>& worker, Job job) {
  if (!worker) {
    worker.emplace(command_);
    job.setup = words_for_workers(options_);
  }
  WorkerResponse response =
      worker->ask(encode(job), [&](const std::string& stage) { return seconds_for(job, stage); });
  if (!response.reply) {
    worker.reset();
  } else if (!response.output.empty() && notes_ != nullptr) {
    const std::lock_guard lock(mutex_);
    *notes_ << response.output;
  }
  return response;
}

Judgement Dispatcher::death_of(const Job& job, const BackendName& tested,
                               const WorkerResponse& response) {
  if (response.timed_out) {
    const std::lock_guard lock(mutex_);
    ++timeouts_[tested.backend][kernel_of(job)];
  }
  std::string who =
      response.stage == kBothKernels ? "while two were timed in turn, one kernel " : "the kernel ";
  if (response.stage.empty()) {
    who = "outside any kernel, perhaps after one had damaged its memory, the worker ";
  }
  return verify::without_outputs(*registry_.backend(tested.backend),
                                 response.timed_out ? Verdict::timeout : Verdict::crash,
                                 who + account_of(response));
}

bool Dispatcher::has_timed_out_too_often(const Job& job, const BackendName& tested) {
  const std::lock_guard lock(mutex_);
  const auto counts = timeouts_.find(tested.backend);
  return counts != timeouts_.end() && counts->second[kernel_of(job)] >= kMostTimeouts;
}

Reply Dispatcher::noted(Reply reply) {
  const std::lock_guard lock(mutex_);
  for (const auto& [backend, kernels] : reply.seen) {
    seen_[backend] |= kernels;
  }
  return reply;
}

namespace {

/// After a fault a GPU serves only a new process, and the later cases are not to blame.
Reply with_dead_gpu_excused(Reply reply) {
  for (Judgement& judgement : reply.judgements) {
    if (!judgement.gpu_had_failed) continue;
    judgement = Judgement().skip(Verdict::unavailable,
                                 "the GPU had failed earlier in this process, and stays so; a "
                                 "worker process would go on (isolate=True in Python)");
  }
  return reply;
}

}  // namespace

Reply Dispatcher::submit_to(std::optional<Worker>& worker, Job job) {
  if (verify::is_interrupted()) throw verify::Interrupted();
  if (in_process_) return noted(with_dead_gpu_excused(in_process_->perform(job)));

  // Gives one backend its judgement here, and runs the job again for the others.
  const auto without = [&](std::size_t index, Judgement judgement) {
    job.backends.erase(job.backends.begin() + index);
    const bool goes_on = !job.backends.empty() && (job.task != Task::time || index > 0);
    Reply reply =
        goes_on ? submit_to(worker, job) : Reply{std::vector(job.backends.size(), judgement)};
    if (reply.refusal.empty()) {
      reply.judgements.insert(reply.judgements.begin() + index, std::move(judgement));
    }
    return reply;
  };
  for (std::size_t index = 0; index < job.backends.size(); ++index) {
    if (!has_timed_out_too_often(job, job.backends[index])) continue;
    const std::string reason =
        "the kernel had timed out " + std::to_string(kMostTimeouts) + " times";
    return without(index, Judgement().skip(Verdict::unavailable, reason));
  }

  const WorkerResponse response = ask(worker, job);
  if (response.reply) {
    Reply reply = noted(decode_reply(*response.reply));
    for (std::size_t index = 0; index < reply.judgements.size(); ++index) {
      const Judgement& judgement = reply.judgements[index];
      if (judgement.verdict != Verdict::crash) continue;
      if (registry_.backend(job.backends[index].backend)->hardware().empty()) continue;
      // After a fault, a GPU serves only a new process.
      worker.reset();
      if (!judgement.gpu_had_failed &&
          std::ranges::any_of(reply.judgements, &Judgement::gpu_had_failed))
        return without(index, judgement);
    }
    return reply;
  }
  const auto culprit = std::ranges::find(job.backends, response.stage, &BackendName::backend);
  if (culprit != job.backends.end()) {
    return without(culprit - job.backends.begin(), death_of(job, *culprit, response));
  }
  if (!response.stage.empty() && response.stage != kBothKernels) {
    throw Error(response.stage + ": loading it " + account_of(response));
  }
  if (job.task != Task::check && job.task != Task::time && job.task != Task::time_pair) {
    throw Error("a worker " + account_of(response));
  }
  Reply reply;
  for (const BackendName& tested : job.backends) {
    reply.judgements.push_back(death_of(job, tested, response));
  }
  return reply;
}

Reply Dispatcher::submit(Job job) {
  std::optional<Worker> worker;
  return submit_to(worker, std::move(job));
}

bool Dispatcher::share(std::size_t count, double most_at_once,
                       const std::function<void(std::size_t, const Submit&)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> complete = true;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    std::optional<Worker> worker;
    const Submit submit = [&](Job job) { return submit_to(worker, std::move(job)); };
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        work(index, submit);
      }
    } catch (const verify::Interrupted&) {
      complete = false;
    } catch (...) {
      next = count;
      const std::lock_guard lock(mutex_);
      if (!failure) failure = std::current_exception();
    }
  };
  const double wanted = in_process_ ? 1 : (options_.jobs > 0 ? options_.jobs : default_workers());
  const auto threads =
      static_cast<int>(std::min({wanted, most_at_once, static_cast<double>(count)}));
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; ++thread) {
      others.emplace_back(take_turns);
    }
    take_turns();
  }
  if (failure) std::rethrow_exception(failure);
  return complete;
}

}  // namespace kernelgate::engine
