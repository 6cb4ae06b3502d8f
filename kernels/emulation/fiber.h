#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/stack_context.hpp>
#include <cstddef>

namespace kernelgate::emulation {

/// A stack that runs one function again and again. It uses Boost.Context's bare switch, because
/// boost::context::fiber ends a suspended fiber by throwing through it, which ASan misreads.
class Fiber {
 public:
  /// `body` must not throw. `colour` spreads the stacks of many fibers over the cache's sets.
  Fiber(void (*body)(), std::size_t colour);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Runs the body from where it was suspended or, if it has returned, from its start.
  void resume();
  /// On the fiber: goes back to the caller of resume().
  void suspend();
  /// Forgets a suspended body, without running its destructors.
  void restart();

 private:
  static void enter(boost::context::detail::transfer_t from) noexcept;

  void (*body_)();
  boost::context::stack_context stack_;
  std::size_t colour_bytes_;
  /// Where the side that is not running goes on.
  boost::context::detail::fcontext_t other_ = nullptr;
  /// For ASan: the stack of resume()'s caller.
  const void* caller_bottom_ = nullptr;
  std::size_t caller_size_ = 0;
};

}  // namespace kernelgate::emulation
