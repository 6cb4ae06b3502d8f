#pragma once

#include <array>
#include <csignal>
#include <stdexcept>

namespace kernelgate::verify {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

/// While one lives, the first SIGINT or SIGTERM only asks for a stop. One that comes 2 s later ends
/// the process.
class InterruptionScope {
 public:
  InterruptionScope();
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::array<struct sigaction, 2> before_;
};

/// Whether a stop has been asked for.
bool is_interrupted();

}  // namespace kernelgate::verify
