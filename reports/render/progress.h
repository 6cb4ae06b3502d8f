#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <ostream>
#include <string_view>

namespace kernelgate::reports {

/// A one-line progress bar that erases itself. With a null stream it prints nothing.
class Progress {
 public:
  Progress(std::ostream* terminal, std::size_t total) : terminal_(terminal), total_(total) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// Call it as each item starts, from any thread.
  void step(std::string_view label);

 private:
  std::ostream* terminal_;
  std::mutex mutex_;
  std::size_t total_;
  std::size_t started_ = 0;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace kernelgate::reports
