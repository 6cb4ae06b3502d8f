#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include "kernels/cuda/grid.h"
#include "kernels/emulation/fiber.h"

namespace kernelgate::cuda_sim {

/// Runs the threads of one block, each on a fiber. A thread runs until it must wait for others, and
/// a warp as far ahead of the rest as barriers let it.
class Scheduler {
 public:
  /// The two orders that are no shuffle.
  static constexpr std::uint64_t kLastFirst = ~std::uint64_t{0};
  static constexpr std::uint64_t kFirstFirst = kLastFirst - 1;

  /// That of the calling host thread.
  static Scheduler& local();

  /// Returns the fault that stopped the block, or nothing. `order` fixes who goes first, at the
  /// start and after each barrier.
  std::string run_block(int threads, std::uint64_t order, const std::function<void()>& body,
                        const std::function<void()>& at_barrier);

  // For the running thread.

  void barrier(const std::source_location& where);
  /// Meets the other `lanes` of the warp, and copies the value of the lane at this xor distance.
  void shuffle(unsigned lanes, int distance, const void* value, void* result, std::size_t bytes);
  /// Where to describe a fault before stop(). The fiber's own strings would never be freed.
  std::string& fault() { return fault_; }
  [[noreturn]] void stop();

 private:
  enum class State : std::uint8_t { ready, at_barrier, at_shuffle, finished };

  struct Thread {
    explicit Thread(std::size_t index);

    emulation::Fiber fiber;
    State state = State::finished;
    unsigned barrier_line = 0;
    const char* barrier_file = nullptr;
    unsigned lanes = 0;
    int distance = 0;
    const void* value = nullptr;
    void* result = nullptr;
    std::size_t bytes = 0;
  };

  static void run_thread();
  /// With no thread ready: why those that wait cannot go on, or nothing if they can.
  std::string diagnose_wait() const;

  std::vector<std::unique_ptr<Thread>> pool_;
  int threads_ = 0;
  int running_ = 0;
  int finished_ = 0;
  const std::function<void()>* body_ = nullptr;
  std::vector<int> ready_;
  /// For each warp, the lanes that wait at a shuffle.
  std::array<unsigned, kWarp> waiting_{};
  std::string fault_;
};

}  // namespace kernelgate::cuda_sim
