// A program of its own, because it replaces the global allocator to count calls.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <new>

#include "tests/support/tensors.h"
#include "verify/execute/staged_call.h"
#include "verify/sweep/input_maker.h"

namespace {

std::atomic<std::int64_t> allocations = 0;

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes, std::align_val_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, static_cast<std::size_t>(alignment), bytes) != 0)
    throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  return operator new(bytes, std::align_val_t{alignof(std::max_align_t)});
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
  std::free(memory);
}

namespace kernelgate::testing {
namespace {

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// First in the file, because OpenMP keeps the threads that the other test starts.
TEST(Cpu, SmallWorkStartsNoThread) {
  const std::ptrdiff_t before = thread_count();
  for (const verify::Operator* op : library_operators()) {
    outputs_on(registry().backend("cpu"), inputs_of(case_near(*op, DType::f32, {128, 100}).id()),
               7);
  }
  EXPECT_EQ(thread_count(), before);
  outputs_on(registry().backend("cpu"), inputs_of("scale/f32/1000x100/normal"), 7);
  EXPECT_GT(thread_count(), before);
}

TEST(Cpu, AWarmCallAllocatesNothing) {
  for (const verify::Operator* op : library_operators()) {
    for (const DType dtype : op->schema->dtypes) {
      const verify::Case one = case_near(*op, dtype, {131, 263});
      const std::int64_t at_start = allocations;
      verify::StagedCall call(make_case_inputs(one, 0), registry().backend("cpu"), 2);
      call.run();
      const std::int64_t warm = allocations;
      call.run();
      const std::int64_t after = allocations;
      EXPECT_GT(warm, at_start);
      EXPECT_EQ(after, warm) << one.id();
    }
  }
}

}  // namespace
}  // namespace kernelgate::testing
