#include "verify/execute/interruption.h"

#include <unistd.h>

#include <atomic>
#include <ctime>
#include <string_view>

namespace kernelgate::verify {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM};
/// When the first signal came, in seconds; 0 if none has.
std::atomic<std::time_t> asked_at = 0;

void on_signal(int number) {
  const std::time_t now = std::time(nullptr);
  std::time_t first = 0;
  // `timeout` and its like send one signal to the process, and at once another to its group.
  if (asked_at.compare_exchange_strong(first, now) || now - first < 2) return;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

void exit_on_signal(int /*number*/) {
  constexpr std::string_view kMessage = "kernelgate: interrupted\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(128 + SIGINT);
}

struct sigaction next_handler;

void stop_and_pass_on(int number) {
  reference::is_evaluation_stopped = true;
  next_handler.sa_handler(number);
}

}  // namespace

StoppableEvaluations::StoppableEvaluations() {
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  const auto handler = action.sa_handler;
  is_installed_ = (action.sa_flags & SA_SIGINFO) == 0 && handler != SIG_DFL && handler != SIG_IGN &&
                  handler != stop_and_pass_on;
  if (!is_installed_) return;
  next_handler = action;
  action.sa_handler = stop_and_pass_on;
  sigaction(SIGINT, &action, nullptr);
}

StoppableEvaluations::~StoppableEvaluations() {
  if (!is_installed_) return;
  sigaction(SIGINT, &next_handler, nullptr);
  reference::is_evaluation_stopped = false;
}

InterruptionScope::InterruptionScope(OnInterrupt response) {
  struct sigaction action{};
  action.sa_handler = response == OnInterrupt::exit ? exit_on_signal : on_signal;
  action.sa_flags = SA_RESTART;
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals[index], &action, &before_[index]);
  }
}

InterruptionScope::~InterruptionScope() {
  for (std::size_t index = 0; index < kSignals.size(); ++index) {
    sigaction(kSignals[index], &before_[index], nullptr);
  }
  asked_at = 0;
}

bool is_interrupted() {
  return asked_at != 0 || reference::is_evaluation_stopped;
}

}  // namespace kernelgate::verify
