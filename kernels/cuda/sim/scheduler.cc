#include "kernels/cuda/sim/scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "kernels/cuda/sim/platform.h"
#include "kernels/emulation/order.h"

namespace kernelgate::cuda_sim {
namespace {

template <class Visit>
void for_each_lane(unsigned lanes, const Visit& visit) {
  for (; lanes != 0; lanes &= lanes - 1) {
    visit(std::countr_zero(lanes));
  }
}

}  // namespace

Scheduler::Thread::Thread(std::size_t index) : fiber(run_thread, index) {}

Scheduler& Scheduler::local() {
  thread_local Scheduler scheduler;
  return scheduler;
}

void Scheduler::run_thread() {
  Scheduler& self = local();
  (*self.body_)();
  self.pool_[self.running_]->state = State::finished;
  ++self.finished_;
}

std::string Scheduler::run_block(int threads, std::uint64_t order,
                                 const std::function<void()>& body,
                                 const std::function<void()>& at_barrier) {
  while (std::ssize(pool_) < threads) {
    pool_.push_back(std::make_unique<Thread>(pool_.size()));
  }
  threads_ = threads;
  finished_ = 0;
  body_ = &body;
  waiting_ = {};
  for (std::uint64_t phase = 0; fault_.empty(); ++phase) {
    ready_ = emulation::shuffled(threads_, order + (phase << 32));
    // The back of the list goes first.
    if (order == kLastFirst) std::ranges::sort(ready_);
    if (order == kFirstFirst) std::ranges::sort(ready_, std::greater());
    while (!ready_.empty() && fault_.empty()) {
      running_ = ready_.back();
      ready_.pop_back();
      threadIdx.x = running_;
      pool_[running_]->state = State::ready;
      pool_[running_]->fiber.resume();
    }
    if (finished_ == threads_) return {};
    if (fault_.empty()) fault_ = diagnose_wait();
    at_barrier();
  }
  for (int thread = 0; thread < threads_; ++thread) {
    pool_[thread]->fiber.restart();
  }
  return std::exchange(fault_, {});
}

std::string Scheduler::diagnose_wait() const {
  const auto describe = [this](int index) -> std::string {
    const Thread& thread = *pool_[index];
    if (thread.state == State::finished) return "has returned";
    if (thread.state == State::at_shuffle) {
      return fmt::format("waits at a shuffle of lanes {:#010x}", thread.lanes);
    }
    const std::string_view path = thread.barrier_file;
    return fmt::format("waits at {}:{}", path.substr(path.rfind('/') + 1), thread.barrier_line);
  };
  const Thread& first = *pool_[0];
  for (int index = 0; index < threads_; ++index) {
    const Thread& other = *pool_[index];
    if (other.state == State::at_shuffle) {
      return fmt::format("a shuffle that not all its lanes reach: thread {} {}", index,
                         describe(index));
    }
    if (other.state != first.state ||
        (other.state == State::at_barrier &&
         (other.barrier_line != first.barrier_line ||
          (other.barrier_file != first.barrier_file &&
           std::strcmp(other.barrier_file, first.barrier_file) != 0)))) {
      return fmt::format("a barrier that not all threads reach: thread 0 {}, and thread {} {}",
                         describe(0), index, describe(index));
    }
  }
  return {};
}

void Scheduler::barrier(const std::source_location& where) {
  Thread& thread = *pool_[running_];
  thread.state = State::at_barrier;
  thread.barrier_file = where.file_name();
  thread.barrier_line = where.line();
  thread.fiber.suspend();
}

void Scheduler::shuffle(unsigned lanes, int distance, const void* value, void* result,
                        std::size_t bytes) {
  const int own_lane = running_ % kWarp;
  const int first = running_ - own_lane;
  const auto names = [lanes](int lane) { return lane < kWarp && (lanes >> lane & 1) != 0; };
  if (!names(own_lane) || distance < 0 || !names(own_lane ^ distance)) {
    fault_ = fmt::format("thread {} shuffles with lane {}, and the mask {:#010x} lacks one of them",
                         running_, own_lane ^ distance, lanes);
    stop();
  }
  Thread& thread = *pool_[running_];
  thread.state = State::at_shuffle;
  thread.lanes = lanes;
  thread.distance = distance;
  thread.value = value;
  thread.result = result;
  thread.bytes = bytes;

  unsigned& waiting = waiting_[first / kWarp];
  waiting |= 1U << own_lane;
  bool complete = (waiting & lanes) == lanes;
  for_each_lane(complete ? lanes : 0, [&](int lane) {
    complete =
        complete && pool_[first + lane]->lanes == lanes && pool_[first + lane]->bytes == bytes;
  });
  if (!complete) {
    thread.fiber.suspend();
    return;
  }
  waiting &= ~lanes;
  for_each_lane(lanes, [&](int lane) {
    const Thread& taker = *pool_[first + lane];
    std::memcpy(taker.result, pool_[first + (lane ^ taker.distance)]->value, bytes);
    if (lane != own_lane) ready_.push_back(first + lane);
  });
  thread.state = State::ready;
}

void Scheduler::stop() {
  for (;;) {
    pool_[running_]->fiber.suspend();
  }
}

}  // namespace kernelgate::cuda_sim
