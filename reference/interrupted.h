// How Ctrl-C reaches an evaluation that runs in the user's own process.
#pragma once

#include <atomic>
#include <stdexcept>

namespace kernelgate::reference {

class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

/// A signal handler sets it. Parallel loops then leave their work undone, so whoever reads their
/// results must first call throw_if_stopped().
inline std::atomic<bool> is_evaluation_stopped = false;

inline void throw_if_stopped() {
  if (is_evaluation_stopped) throw Interrupted();
}

}  // namespace kernelgate::reference
