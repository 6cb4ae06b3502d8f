#include "reports/render/progress.h"

#include <fmt/format.h>

#include <string>

namespace kernelgate::reports {

constexpr std::string_view kEraseLine = "\r\033[K";

Progress::~Progress() {
  if (terminal_ != nullptr) *terminal_ << kEraseLine << std::flush;
}

void Progress::step(std::string_view label) {
  const std::lock_guard lock(mutex_);
  const std::size_t done = started_++;
  const auto now = std::chrono::steady_clock::now();
  if (terminal_ == nullptr && log_ != nullptr && now >= last_line_ + kBetweenLines) {
    last_line_ = now;
    *log_ << fmt::format("kernelgate: {} of {} cases, now {}\n", done, total_, label) << std::flush;
  }
  if (terminal_ == nullptr || now < next_draw_) return;
  next_draw_ = now + std::chrono::milliseconds(50);
  // The line stays within 80 columns, because one that wraps cannot be erased.
  constexpr std::size_t kWidth = 20;
  *terminal_ << kEraseLine
             << fmt::format("[{:<{}}] {}/{} {:.40}", std::string(kWidth * done / total_, '#'),
                            kWidth, done, total_, label)
             << std::flush;
}

}  // namespace kernelgate::reports
