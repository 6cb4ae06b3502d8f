#include "bench/idle_thread_barrier.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>
#include <utility>

namespace kernelgate::bench {
namespace {

/// Intel's OpenMP spins for 200 ms. A thread that is busy for longer has work of its own.
constexpr std::chrono::milliseconds kLongestWait(250);

bool is_running(const std::filesystem::directory_entry& thread) {
  std::string status;
  std::getline(std::ifstream(thread.path() / "stat"), status);
  // The state follows the thread's name, which is in brackets.
  const std::size_t name_end = status.rfind(')');
  return name_end != std::string::npos && status.compare(name_end, 3, ") R") == 0;
}

void wait_for_other_threads() {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point deadline = Clock::now() + kLongestWait;
  while (Clock::now() < deadline &&
         std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/task"), is_running) >
             1) {
    std::this_thread::yield();
  }
}

}  // namespace

Timer IdleThreadBarrier::before(Timer timer, const Backend* owner) {
  return [this, timer = std::move(timer), owner] {
    if (std::exchange(last_, owner) != owner) wait_for_other_threads();
    return timer();
  };
}

}  // namespace kernelgate::bench
