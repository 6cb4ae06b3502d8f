#pragma once

#include <atomic>

#include "engine/workers/dispatcher.h"

namespace kernelgate::engine {

/// Backends that enter each case together, and so share its reference. Any thread may use it.
class Entrants {
 public:
  enum class OnFailure : std::uint8_t {
    stay,
    leave,
    /// One that has failed only `strict` goes on at `standard`. Any other leaves.
    step_down,
  };

  Entrants(std::span<const verify::BackendUnderTest> backends, OnFailure on_failure)
      : names_(names_of(backends)),
        has_left_(names_.size()),
        has_stepped_down_(names_.size()),
        on_failure_(on_failure) {}

  /// Submits the job for those that have not left. The others get the verdict `unavailable`.
  Reply enter(Job job, const Dispatcher::Submit& submit);

 private:
  std::vector<BackendName> names_;
  std::vector<std::atomic<bool>> has_left_;
  std::vector<std::atomic<bool>> has_stepped_down_;
  OnFailure on_failure_;
};

}  // namespace kernelgate::engine
