// Host memory between two pages that cannot be touched.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace kernelgate::verify {

/// Whole pages, of at least `bytes`. They stay valid while `owner` lives.
struct FencedPages {
  std::span<std::byte> bytes;
  std::shared_ptr<void> owner;
};

/// `label` is what they will hold. A process may have only so many mappings, so past 16,384 tensors
/// it gives nothing. Throws std::bad_alloc.
std::optional<FencedPages> fenced_pages(std::int64_t bytes, std::string_view label);

/// While one lives, a fault on a guard page says on standard error which tensor it is beside,
/// before it ends the process.
class ExplainedGuardFaults {
 public:
  ExplainedGuardFaults();
  ExplainedGuardFaults(const ExplainedGuardFaults&) = delete;
  ExplainedGuardFaults& operator=(const ExplainedGuardFaults&) = delete;
  ~ExplainedGuardFaults();
};

/// While one lives, even large pages are kept for the next tensor of their size.
class ReusedPages {
 public:
  ReusedPages();
  ReusedPages(const ReusedPages&) = delete;
  ReusedPages& operator=(const ReusedPages&) = delete;
  ~ReusedPages();
};

}  // namespace kernelgate::verify
