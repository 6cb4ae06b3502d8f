// What the program around the library may do to its threads.
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "tests/support/flush_to_zero.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

std::string on_four_threads(const verify::CaseInputs& inputs) {
  return bytes_of(outputs_on(registry().backend("cpu"), inputs, 4));
}

TEST(ForkedChild, RunsTheKernelsThatItsParentHasRun) {
  const verify::CaseInputs inputs = inputs_of("scale/f32/512x512/normal/scale=3");
  const std::string expected = on_four_threads(inputs);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(on_four_threads(inputs) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(on_four_threads(inputs) == expected);
}

TEST(ThreadsStartedUnderFlushToZero, KeepSubnormalsAndTheirOwnMode) {
  const verify::CaseInputs inputs = inputs_of("scale/f32/2048x1024/subnormal/scale=0.5");
  const std::string expected = bytes_of(outputs_on(registry().backend("cpu"), inputs, 1));
  // A new thread has no team yet.
  std::jthread([&] {
    const auto count_flushing = [] {
      int count = 0;
#pragma omp parallel num_threads(4) reduction(+ : count)
      {
        const volatile float smallest_normal = std::numeric_limits<float>::min();
        count += smallest_normal / 2 == 0 ? 1 : 0;
      }
      return count;
    };
    set_flushing(1);
    EXPECT_EQ(count_flushing(), 4);
    set_flushing(0);
    for (int call = 0; call < 5; ++call) {
      EXPECT_TRUE(on_four_threads(inputs) == expected);
    }
    // Clang's OpenMP gives the team the caller's mode at each region, and GCC's does not.
#ifdef __clang__
    EXPECT_EQ(count_flushing(), 0);
#else
    EXPECT_EQ(count_flushing(), 3);
#endif
  });
}

}  // namespace
}  // namespace kernelgate::testing
