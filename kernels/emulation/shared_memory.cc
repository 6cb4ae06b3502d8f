#include "kernels/emulation/shared_memory.h"

namespace kernelgate::emulation {

void SharedMemory::start(std::size_t bytes) {
  bytes_.assign(bytes, 0xFF);
  uses_.assign(bytes, {});
  phase_ = 0;
}

SharedMemory::Use& SharedMemory::use_of(std::size_t offset) {
  Use& use = uses_[offset];
  if (use.phase != phase_) use = {.phase = phase_, .written = use.written};
  return use;
}

std::string_view SharedMemory::read(std::size_t offset, std::size_t bytes, int user) {
  const auto self = static_cast<std::int16_t>(user);
  for (std::size_t byte = offset; byte < offset + bytes; ++byte) {
    Use& use = use_of(byte);
    if (!use.written) return "is of shared memory that nobody has written yet";
    if (use.writer != kNobody && use.writer != self) {
      return "races with another's write: a barrier is missing";
    }
    use.reader = use.reader == kNobody || use.reader == self ? self : kSeveral;
  }
  return {};
}

std::string_view SharedMemory::write(std::size_t offset, std::size_t bytes, int user) {
  const auto self = static_cast<std::int16_t>(user);
  const auto is_other = [self](std::int16_t who) { return who != kNobody && who != self; };
  for (std::size_t byte = offset; byte < offset + bytes; ++byte) {
    Use& use = use_of(byte);
    if (is_other(use.writer) || is_other(use.reader)) {
      return "races with another's access: a barrier is missing";
    }
    use.writer = self;
    use.written = true;
  }
  return {};
}

}  // namespace kernelgate::emulation
