#include "verify/execute/guard_pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <csignal>
#include <list>
#include <map>
#include <mutex>
#include <string>

namespace kernelgate::verify {
namespace {

using namespace std::string_view_literals;

/// Wide, so that an access a whole row too far still lands in it.
constexpr std::size_t kGuardBytes = 256 << 10;
/// Mapping takes longer than a small case does, so up to this size a region is kept for reuse.
constexpr std::size_t kLargestKept = 8 << 20;
/// Each takes up to three of the 65,530 mappings that Linux allows by default.
constexpr std::size_t kMostRegions = 16384;

struct Region {
  std::span<std::byte> bytes;
  std::string label = {};
};

/// The system clears a page when it is first touched, which takes longer than filling it.
void touch_on_all_threads(std::span<std::byte> bytes) {
  constexpr std::size_t kHugePage = 2 << 20;
  madvise(bytes.data(), bytes.size(), MADV_HUGEPAGE);
#pragma omp parallel for
  for (std::size_t at = 0; at < bytes.size(); at += kHugePage) {
    bytes[at] = {};
  }
}

class Regions {
 public:
  using Handle = std::list<Region>::iterator;

  std::optional<Handle> take(std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (used_.size() == kMostRegions) return std::nullopt;
    if (std::list<Region>& idle = idle_[bytes]; !idle.empty()) {
      used_.splice(used_.begin(), idle, idle.begin());
    } else {
      if (mapped_ == kMostRegions) unmap_idle(0);
      if (bytes > kLargestKept) unmap_idle(kLargestKept);
      used_.push_front({map(bytes)});
    }
    return used_.begin();
  }

  void give_back(Handle region) {
    const std::lock_guard lock(mutex_);
    const std::span<std::byte> bytes = region->bytes;
    if (bytes.size() <= kLargestKept || keeping_all_ > 0) {
      std::list<Region>& idle = idle_[bytes.size()];
      idle.splice(idle.begin(), used_, region);
      return;
    }
    unmap(bytes);
    used_.erase(region);
  }

  void start_keeping_all() {
    const std::lock_guard lock(mutex_);
    ++keeping_all_;
  }

  void stop_keeping_all() {
    const std::lock_guard lock(mutex_);
    if (--keeping_all_ == 0) unmap_idle(kLargestKept);
  }

  /// For the signal handler, which runs while a kernel does, and so while nothing here changes.
  const std::list<Region>& used() const { return used_; }

 private:
  std::span<std::byte> map(std::size_t bytes) {
    void* whole =
        mmap(nullptr, bytes + 2 * kGuardBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (whole == MAP_FAILED) throw std::bad_alloc();
    std::byte* inside = static_cast<std::byte*>(whole) + kGuardBytes;
    if (mprotect(inside, bytes, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    if (bytes > kLargestKept) touch_on_all_threads({inside, bytes});
    ++mapped_;
    return {inside, bytes};
  }

  void unmap(std::span<std::byte> bytes) {
    munmap(bytes.data() - kGuardBytes, bytes.size() + 2 * kGuardBytes);
    --mapped_;
  }

  void unmap_idle(std::size_t larger_than) {
    for (auto size = idle_.upper_bound(larger_than); size != idle_.end();
         size = idle_.erase(size)) {
      for (const Region& region : size->second) {
        unmap(region.bytes);
      }
    }
  }

  std::mutex mutex_;
  std::list<Region> used_;
  std::map<std::size_t, std::list<Region>> idle_;
  std::size_t mapped_ = 0;
  int keeping_all_ = 0;
};

Regions& regions() {
  static Regions all;
  return all;
}

std::atomic<int> explaining = 0;
/// It gets the fault next. Python's faulthandler then adds a traceback.
struct sigaction handler_before;

void on_fault(int number, siginfo_t* info, void* /*context*/) {
  const auto address = reinterpret_cast<std::uintptr_t>(info->si_addr);
  for (const Region& region : regions().used()) {
    const auto begin = reinterpret_cast<std::uintptr_t>(region.bytes.data());
    const bool is_before = begin - 1 - address < kGuardBytes;
    if (!is_before && address - (begin + region.bytes.size()) >= kGuardBytes) continue;
    const std::string_view side = is_before ? "before the start of " : "past the end of ";
    for (const std::string_view piece :
         {"out of bounds: a read or write "sv, side, std::string_view(region.label), "\n"sv}) {
      if (write(STDERR_FILENO, piece.data(), piece.size()) < 0) break;
    }
  }
  sigaction(number, &handler_before, nullptr);
  raise(number);
}

}  // namespace

std::optional<FencedPages> fenced_pages(std::int64_t bytes, std::string_view label) {
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t whole_pages = std::max<std::size_t>((bytes + page - 1) / page, 1) * page;
  const std::optional<Regions::Handle> taken =
      regions().take(whole_pages <= kLargestKept ? std::bit_ceil(whole_pages) : whole_pages);
  if (!taken) return std::nullopt;
  const auto region = *taken;
  region->label = label;
  return FencedPages{region->bytes,
                     {nullptr, [region](void* /*unused*/) { regions().give_back(region); }}};
}

ReusedPages::ReusedPages() {
  regions().start_keeping_all();
}

ReusedPages::~ReusedPages() {
  regions().stop_keeping_all();
}

ExplainedGuardFaults::ExplainedGuardFaults() {
  if (explaining++ != 0) return;
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &handler_before);
}

ExplainedGuardFaults::~ExplainedGuardFaults() {
  if (--explaining == 0) sigaction(SIGSEGV, &handler_before, nullptr);
}

}  // namespace kernelgate::verify
