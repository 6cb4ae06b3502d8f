#include "verify/workers/interruption.h"

#include <atomic>

namespace kernelgate::verify {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM};
std::atomic<bool> asked = false;

}  // namespace

InterruptionScope::InterruptionScope() {
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) { asked = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals[index], &action, &before_[index]);
  }
}

InterruptionScope::~InterruptionScope() {
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals[index], &before_[index], nullptr);
  }
  asked = false;
}

bool is_interrupted() {
  return asked;
}

}  // namespace kernelgate::verify
