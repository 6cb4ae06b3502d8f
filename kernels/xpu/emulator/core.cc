#include "kernels/xpu/emulator/core.h"

#include <fmt/format.h>

#include <cstring>

#include "kernels/xpu/emulator/cluster.h"

namespace kernelgate::xpu {

const Grid& Core::grid() const {
  return cluster_.launch().grid;
}

int Core::cluster() const {
  return cluster_.index();
}

void Core::barrier(const std::source_location& where) {
  cluster_.wait_at(where);
}

void Core::fail(Code code, std::string_view what) {
  cluster_.record_fault(code, what);
  cluster_.stop();
}

std::uint8_t* Core::push_local(std::int64_t bytes) {
  const std::int64_t start =
      (local_used_ + kLocalAlignment - 1) / kLocalAlignment * kLocalAlignment;
  if (bytes < 0 || start + bytes > local_bytes_) {
    cluster_.record_fault(
        Code::runtime_error,
        fmt::format("local memory is exceeded: {} bytes are asked for, and {} of {} are in use",
                    bytes, start, local_bytes_));
    cluster_.stop();
  }
  local_used_ = start + bytes;
  std::fill_n(local_memory_ + start, bytes, 0xFF);
  return local_memory_ + start;
}

void Core::dma(Direction direction, std::uint8_t* local, Space space, Address remote,
               std::int64_t bytes) {
  if (bytes == 0) return;
  const bool fills = direction == Direction::fill;
  const Memory::Found found = space == Space::global
                                  ? cluster_.reach_global(remote, bytes)
                                  : cluster_.reach_shared(direction, remote, bytes);
  if (!found.problem.empty()) {
    cluster_.record_fault(Code::runtime_error,
                          fmt::format("the {} of a DMA of {} bytes {}",
                                      fills ? "source" : "destination", bytes, found.problem));
    cluster_.stop();
  }
  std::memcpy(fills ? local : found.data, fills ? found.data : local, bytes);
}

}  // namespace kernelgate::xpu
