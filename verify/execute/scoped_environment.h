#pragma once

#include <cfenv>

namespace kernelgate::verify {

/// Gives the calling thread another floating-point environment for as long as it lives.
class ScopedEnvironment {
 public:
  explicit ScopedEnvironment(const std::fenv_t* environment) {
    std::fegetenv(&before_);
    std::fesetenv(environment);
  }
  ScopedEnvironment(const ScopedEnvironment&) = delete;
  ScopedEnvironment& operator=(const ScopedEnvironment&) = delete;
  ~ScopedEnvironment() { std::fesetenv(&before_); }

  const std::fenv_t& before() const { return before_; }

 private:
  std::fenv_t before_;
};

}  // namespace kernelgate::verify
