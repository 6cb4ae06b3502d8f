#include "cli/dispatcher.h"

#include <atomic>
#include <thread>

#include "kernelgate/context.h"
#include "kernels/core/text.h"
#include "reports/summary.h"
#include "verify/workers/interruption.h"

namespace kernelgate::cli {
namespace {

using reports::Judgement;
using reports::Verdict;

/// Past this many, waiting out the rest of a kernel's cases would take hours and tell nothing new.
constexpr int kMostTimeouts = 10;

std::string kernel_of(const Job& job) {
  return job.subject.op + " " + job.subject.dtype;
}

/// How it ended, then the last lines that it printed.
std::string account_of(const verify::Exchange& exchange) {
  constexpr std::size_t kMostBytes = 600;
  std::string_view last = trimmed(exchange.output);
  last.remove_prefix(last.size() - std::min(last.size(), kMostBytes));
  return exchange.ending + (last.empty() ? "" : "\n") + std::string(last);
}

int default_workers() {
  // The parent's one thread for each, and each worker's own threads, would swamp a large machine.
  constexpr int kMost = 8;
  return std::min(default_context().options().threads, kMost);
}

}  // namespace

Dispatcher::Dispatcher(const Request& request, const std::string& program, Registry& registry,
                       std::ostream& errors)
    : request_(request),
      registry_(registry),
      errors_(errors),
      command_{program, request.words, request.idle_threads} {
  command_.words.insert(command_.words.begin() + 1, std::string(kWorkerFlag));
  if (request.in_process || program.empty()) {
    in_process_.emplace(request, registry, [](std::string_view /*stage*/) {});
  }
  if (request.plugins.empty()) return;
  for (const verify::PluginOffer& offer : submit({.task = Task::list_plugins}).plugins) {
    add_stand_in(offer, registry);
    plugins_.push_back(offer.name);
  }
}

double Dispatcher::seconds_for(const Job& job, const std::string& stage) {
  // A first call may have to start a driver or compile. The simulator may give a row of three
  // elements a thousand fibers.
  constexpr double kSecondsToStart = 20;
  constexpr double kElementsPerSecond = 1e5;
  constexpr double kSimulatedElementsPerSecond = 1e3;
  constexpr double kTimedCalls = 20;
  constexpr double kSlowerOnAGpu = 5;
  const double elements = reports::elements_of(job.subject);
  if (stage == kBothKernels) {
    return kSecondsToStart +
           kTimedCalls * std::max(request_.timeout, elements / kElementsPerSecond);
  }
  const auto backend = std::ranges::find(registry_.backends(), stage, &Backend::name);
  const bool is_loading = backend == registry_.backends().end();
  if (is_loading) return std::max(request_.timeout, kSlowerOnAGpu * kSecondsToStart);
  if (request_.timeout > 0) return request_.timeout;
  double start = kSecondsToStart * ((*backend)->hardware().empty() ? 1 : kSlowerOnAGpu);
  // Without a baseline the run has failed by now, so a false timeout costs less than waiting does.
  if (const std::lock_guard lock(mutex_); timeouts_.contains(stage) && request_.baseline.empty()) {
    start /= 10;
  }
  const bool is_simulated = (*backend)->traits().fidelity == Fidelity::simulated;
  return start + elements / (is_simulated ? kSimulatedElementsPerSecond : kElementsPerSecond) *
                     (job.task == Task::time ? kTimedCalls : 1);
}

verify::Exchange Dispatcher::ask(std::optional<verify::Worker>& worker, const Job& job) {
  if (!worker) worker.emplace(command_);
  verify::Exchange exchange =
      worker->ask(encode(job), [&](const std::string& stage) { return seconds_for(job, stage); });
  if (!exchange.reply) {
    worker.reset();
  } else if (!exchange.output.empty()) {
    const std::lock_guard lock(mutex_);
    errors_ << exchange.output;
  }
  return exchange;
}

Judgement Dispatcher::death_of(const Job& job, const Entrant& entrant,
                               const verify::Exchange& exchange) {
  if (exchange.timed_out) {
    const std::lock_guard lock(mutex_);
    ++timeouts_[entrant.backend][kernel_of(job)];
  }
  std::string who =
      exchange.stage == kBothKernels ? "while two were timed in turn, one kernel " : "the kernel ";
  if (exchange.stage.empty()) {
    who = "outside any kernel, perhaps after one had damaged its memory, the worker ";
  }
  return verify::without_outputs(*registry_.backend(entrant.backend),
                                 exchange.timed_out ? Verdict::timeout : Verdict::crash,
                                 who + account_of(exchange));
}

bool Dispatcher::has_timed_out_too_often(const Job& job, const Entrant& entrant) {
  const std::lock_guard lock(mutex_);
  const auto own = timeouts_.find(entrant.backend);
  return own != timeouts_.end() && own->second[kernel_of(job)] >= kMostTimeouts;
}

Reply Dispatcher::submit_to(std::optional<verify::Worker>& worker, Job job) {
  if (verify::is_interrupted()) throw verify::Interrupted();
  if (in_process_) return in_process_->perform(job);

  // One that is settled here leaves the job, and the others have their turn without it.
  const auto without = [&](std::size_t index, Judgement judgement) {
    job.entrants.erase(job.entrants.begin() + index);
    const bool goes_on = !job.entrants.empty() && (job.task != Task::time || index > 0);
    Reply reply =
        goes_on ? submit_to(worker, job) : Reply{std::vector(job.entrants.size(), judgement)};
    if (reply.refusal.empty()) {
      reply.judgements.insert(reply.judgements.begin() + index, std::move(judgement));
    }
    return reply;
  };
  for (std::size_t index = 0; index < job.entrants.size(); ++index) {
    if (!has_timed_out_too_often(job, job.entrants[index])) continue;
    return without(index,
                   {.verdict = Verdict::unavailable,
                    .message = std::string(reports::kPassedOver) + "the kernel had timed out " +
                               std::to_string(kMostTimeouts) + " times"});
  }

  const verify::Exchange exchange = ask(worker, job);
  if (exchange.reply) {
    Reply reply = decode_reply(*exchange.reply);
    for (std::size_t index = 0; index < reply.judgements.size(); ++index) {
      if (reply.judgements[index].verdict != Verdict::crash) continue;
      // After a fault, a GPU serves only a new process.
      if (!registry_.backend(job.entrants[index].backend)->hardware().empty()) worker.reset();
    }
    return reply;
  }
  const auto culprit = std::ranges::find(job.entrants, exchange.stage, &Entrant::backend);
  if (culprit != job.entrants.end()) {
    return without(culprit - job.entrants.begin(), death_of(job, *culprit, exchange));
  }
  if (!exchange.stage.empty() && exchange.stage != kBothKernels) {
    throw Error(exchange.stage + ": loading it " + account_of(exchange));
  }
  if (job.task != Task::check && job.task != Task::time && job.task != Task::duel) {
    throw Error("a worker " + account_of(exchange));
  }
  Reply reply;
  for (const Entrant& entrant : job.entrants) {
    reply.judgements.push_back(death_of(job, entrant, exchange));
  }
  return reply;
}

Reply Dispatcher::submit(Job job) {
  std::optional<verify::Worker> worker;
  return submit_to(worker, std::move(job));
}

bool Dispatcher::share(std::size_t count, double most_at_once,
                       const std::function<void(std::size_t, const Submit&)>& work) {
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> complete = true;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    std::optional<verify::Worker> worker;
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
  const double wanted = in_process_ ? 1 : (request_.jobs > 0 ? request_.jobs : default_workers());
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

}  // namespace kernelgate::cli
