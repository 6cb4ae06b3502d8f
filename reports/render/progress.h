#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <ostream>
#include <string_view>

namespace kernelgate::reports {

/// A one-line progress bar that erases itself. Without a terminal it prints a line to `log` now and
/// then, or nothing if that is null too.
class Progress {
 public:
  Progress(std::ostream* terminal, std::size_t total, std::ostream* log = nullptr)
      : terminal_(terminal), log_(log), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Call it as each item starts, from any thread.
  void step(std::string_view label);

 private:
  static constexpr std::chrono::seconds kBetweenLines{15};

  std::ostream* terminal_;
  std::ostream* log_;
  std::mutex mutex_;
  std::size_t total_;
  std::size_t started_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
  std::chrono::steady_clock::time_point last_line_ = std::chrono::steady_clock::now();
};

}  // namespace kernelgate::reports
