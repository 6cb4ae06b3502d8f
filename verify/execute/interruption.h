#pragma once

#include <array>
#include <csignal>
#include <cstdint>

#include "reference/interrupted.h"

namespace kernelgate::verify {

using reference::Interrupted;

/// What the first SIGINT or SIGTERM does.
enum class OnInterrupt : std::uint8_t {
  /// For work that has results to keep. A signal that comes 2 s later ends the process.
  ask_for_a_stop,
  /// Exits with 130. For commands without partial results, whose files are written whole or not
  /// at all.
  exit
};

/// Handles those signals for as long as it lives.
class InterruptionScope {
 public:
  explicit InterruptionScope(OnInterrupt response = OnInterrupt::ask_for_a_stop);
  InterruptionScope(const InterruptionScope&) = delete;
  InterruptionScope& operator=(const InterruptionScope&) = delete;
  ~InterruptionScope();

 private:
  std::array<struct sigaction, 2> before_;
};

/// While one lives, a SIGINT stops any evaluation in this process, and then goes to the handler
/// that was there before. It does nothing if there was none.
class StoppableEvaluations {
 public:
  StoppableEvaluations();
  StoppableEvaluations(const StoppableEvaluations&) = delete;
  StoppableEvaluations& operator=(const StoppableEvaluations&) = delete;
  ~StoppableEvaluations();

 private:
  bool is_installed_ = false;
};

/// Whether a stop has been asked for.
bool is_interrupted();

}  // namespace kernelgate::verify
