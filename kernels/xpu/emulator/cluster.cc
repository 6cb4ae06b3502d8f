#include "kernels/xpu/emulator/cluster.h"

#include <fmt/format.h>

#include <utility>

#include "kernels/emulation/order.h"

namespace kernelgate::xpu {
namespace {

thread_local Cluster* current = nullptr;

bool same_place(const std::optional<std::source_location>& a,
                const std::optional<std::source_location>& b) {
  if (!a || !b) return !a && !b;
  return a->line() == b->line() && std::string_view(a->file_name()) == b->file_name();
}

std::string describe(const std::optional<std::source_location>& barrier) {
  if (!barrier) return "has returned";
  const std::string_view path = barrier->file_name();
  return fmt::format("waits at {}:{}", path.substr(path.rfind('/') + 1), barrier->line());
}

}  // namespace

void Cluster::run_core() {
  Cluster& self = *current;
  Seat& seat = *self.seats_[self.running_];
  Core core(self, self.running_, seat.local_memory.data(), std::ssize(seat.local_memory));
  self.launch_->body(core);
  seat.barrier.reset();
}

Status Cluster::run(const Launch& launch, int index) {
  while (std::ssize(seats_) < launch.grid.cores) {
    seats_.emplace_back(
        new Seat{{run_core, seats_.size()}, std::vector<std::uint8_t>(options_.local_bytes)});
  }
  current = this;
  launch_ = &launch;
  index_ = index;
  shared_.start(launch.grid.shared_bytes);
  const std::vector<int> order = emulation::shuffled(launch.grid.cores, options_.seed + index);
  while (fault_.ok()) {
    for (auto next = order.begin(); next != order.end() && fault_.ok(); ++next) {
      running_ = *next;
      seats_[running_]->fiber.resume();
    }
    if (!fault_.ok()) break;
    if (std::string problem = divergence(); !problem.empty()) {
      fault_ = {Code::runtime_error, std::move(problem)};
    } else if (!seats_.front()->barrier) {
      return {};
    }
    shared_.pass_barrier();
  }
  for (const auto& seat : seats_) {
    seat->fiber.restart();
  }
  return std::exchange(fault_, {});
}

std::string Cluster::divergence() const {
  for (int core = 1; core < launch_->grid.cores; ++core) {
    if (same_place(seats_[core]->barrier, seats_.front()->barrier)) continue;
    return fmt::format("cluster {}: a barrier that not all cores reach: core 0 {}, and core {} {}",
                       index_, describe(seats_.front()->barrier), core,
                       describe(seats_[core]->barrier));
  }
  return {};
}

Memory::Found Cluster::reach_global(Address address, std::int64_t bytes) {
  costs_.dma_bytes += bytes;
  return memory_.find(address, bytes);
}

Memory::Found Cluster::reach_shared(Direction direction, Address offset, std::int64_t bytes) {
  if (offset > shared_.size() || static_cast<std::size_t>(bytes) > shared_.size() - offset) {
    return {.problem = "is out of the bounds of shared memory"};
  }
  return {shared_.data() + offset, direction == Direction::fill
                                       ? shared_.read(offset, bytes, running_)
                                       : shared_.write(offset, bytes, running_)};
}

void Cluster::wait_at(const std::source_location& barrier) {
  seats_[running_]->barrier = barrier;
  seats_[running_]->fiber.suspend();
}

void Cluster::record_fault(Code code, std::string_view what) {
  fault_ = {code, fmt::format("cluster {}, core {}: {}", index_, running_, what)};
}

void Cluster::stop() {
  for (;;) {
    seats_[running_]->fiber.suspend();
  }
}

}  // namespace kernelgate::xpu
