#include "kernels/emulation/fiber.h"

#include <boost/context/protected_fixedsize_stack.hpp>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>
#endif

namespace kernelgate::emulation {
namespace {

namespace context = boost::context::detail;

/// Only the pages that a kernel touches take memory.
constexpr std::size_t kStackBytes = 256 << 10;

#ifdef __SANITIZE_ADDRESS__
constexpr auto start_switch = __sanitizer_start_switch_fiber;
constexpr auto finish_switch = __sanitizer_finish_switch_fiber;
constexpr auto unpoison = __asan_unpoison_memory_region;
#else
constexpr auto start_switch = [](auto... /*arguments*/) {};
constexpr auto finish_switch = start_switch;
constexpr auto unpoison = start_switch;
#endif

char* bottom_of(const boost::context::stack_context& stack) {
  return static_cast<char*>(stack.sp) - stack.size;
}

}  // namespace

Fiber::Fiber(void (*body)(), std::size_t colour)
    : body_(body),
      stack_(boost::context::protected_fixedsize_stack(kStackBytes).allocate()),
      colour_bytes_(colour % 64 * 64) {
  restart();
}

Fiber::~Fiber() {
  unpoison(bottom_of(stack_), stack_.size);
  boost::context::protected_fixedsize_stack().deallocate(stack_);
}

void Fiber::restart() {
  unpoison(bottom_of(stack_), stack_.size);
  other_ = context::make_fcontext(static_cast<char*>(stack_.sp) - colour_bytes_,
                                  kStackBytes - colour_bytes_, enter);
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  start_switch(&fake_stack, bottom_of(stack_), stack_.size);
  other_ = context::jump_fcontext(other_, this).fctx;
  finish_switch(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() {
  void* fake_stack = nullptr;
  start_switch(&fake_stack, caller_bottom_, caller_size_);
  other_ = context::jump_fcontext(other_, nullptr).fctx;
  finish_switch(fake_stack, &caller_bottom_, &caller_size_);
}

void Fiber::enter(context::transfer_t from) noexcept {
  Fiber& self = *static_cast<Fiber*>(from.data);
  self.other_ = from.fctx;
  finish_switch(nullptr, &self.caller_bottom_, &self.caller_size_);
  for (;;) {
    self.body_();
    self.suspend();
  }
}

}  // namespace kernelgate::emulation
