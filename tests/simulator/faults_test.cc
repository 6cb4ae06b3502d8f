// Each fault is a small change to a kernel that is first shown to be sound.
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "kernelgate/error.h"
#include "kernels/cuda/packs.cuh"
#include "kernels/cuda/sim/simulated_gpu.h"
#include "tests/support/tensors.h"

namespace kernelgate::cuda_sim {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr int kThreads = 64;
constexpr Grid kGrid{1, kThreads, kThreads * sizeof(float)};

/// Runs kernels on the numbers from 0 to kThreads - 1.
class Simulator : public ::testing::Test {
 protected:
  Simulator() {
    std::iota(numbers.begin(), numbers.end(), 0.0F);
    tensor = testing::upload(*gpu, Tensor::view(numbers.data(), {kThreads}));
    data = Pointer<float>(tensor);
  }

  /// The error's text, or nothing.
  template <class Kernel>
  std::string fault_of(const Kernel& kernel, const Grid& grid = kGrid) {
    try {
      Stream(context).launch(grid, kernel);
    } catch (const Error& error) {
      return error.what();
    }
    return {};
  }

  std::vector<testing::Extended> result() const {
    return testing::values_of(testing::download(*gpu, tensor));
  }

  std::shared_ptr<Backend> gpu = make_cuda_sim_backend();
  Context context{gpu};
  std::array<float, kThreads> numbers{};
  Tensor tensor;
  Pointer<float> data;
};

struct Reverse {
  Pointer<float> data;
  /// The threads that write shared memory, and those that reach the barrier.
  unsigned writers = kThreads;
  unsigned waiters = kThreads;

  void operator()() const {
    const Pointer<float> shared = shared_memory<float>();
    if (threadIdx.x < writers) shared.write(threadIdx.x, data.read(threadIdx.x));
    if (threadIdx.x < waiters) {
      __syncthreads();
    } else if (waiters > 0) {
      return;
    }
    data.write(threadIdx.x, shared.read(kThreads - 1 - threadIdx.x));
  }
};

TEST_F(Simulator, RunsASoundKernel) {
  EXPECT_EQ(fault_of(Reverse{data}), "");
  EXPECT_THAT(result(), ::testing::ElementsAreArray(numbers.rbegin(), numbers.rend()));
}

TEST_F(Simulator, CatchesAMissingBarrier) {
  EXPECT_THAT(fault_of(Reverse{.data = data, .waiters = 0}), HasSubstr("nobody has written"));
  // Here every read finds a value, and in most orders the right one.
  const auto reuse = [](bool waits) {
    return [waits] {
      const Pointer<float> shared = shared_memory<float>();
      if (threadIdx.x == 0) shared.write(0, 1);
      __syncthreads();
      if (threadIdx.x == 1) shared.read(0);
      if (waits) __syncthreads();
      if (threadIdx.x == 0) shared.write(0, 2);
    };
  };
  EXPECT_EQ(fault_of(reuse(true)), "");
  EXPECT_THAT(fault_of(reuse(false)), HasSubstr("a barrier is missing"));
}

TEST(SimulatedOrder, LetsTheSeedShowARaceInGlobalMemory) {
  const auto last_writer = [](std::uint64_t seed, const Grid& grid) {
    Context context(make_cuda_sim_backend(seed));
    const Tensor cell = context.backend().allocate({DType::i32, {1}});
    Stream(context).launch(grid, [to = Pointer<int>(cell)] {
      to.write(0, static_cast<int>(threadIdx.x + blockIdx.x));
    });
    return testing::download(context.backend(), cell).values<int>()[0];
  };
  for (const Grid& grid : {Grid{1, kThreads}, Grid{kThreads, 1}}) {
    std::set<int> winners;
    for (std::uint64_t seed = 0; seed < 8; ++seed) {
      winners.insert(last_writer(seed, grid));
      EXPECT_EQ(last_writer(seed, grid), last_writer(seed, grid));
    }
    EXPECT_GT(winners.size(), 4);
  }
}

TEST_F(Simulator, CatchesADivergentBarrier) {
  EXPECT_THAT(fault_of(Reverse{.data = data, .waiters = 40}),
              AllOf(HasSubstr("Reverse, block 0: a barrier that not all threads reach"),
                    HasSubstr("waits at faults_test.cc:"), HasSubstr("thread 40 has returned")));
  const auto two_barriers = [] {
    if (threadIdx.x < kWarp) {
      __syncthreads();
      return;
    }
    __syncthreads();
  };
  EXPECT_THAT(fault_of(two_barriers), HasSubstr("a barrier that not all threads reach"));
}

TEST_F(Simulator, CatchesAReadOfUnwrittenSharedMemory) {
  EXPECT_EQ(fault_of(Reverse{data}), "");
  EXPECT_THAT(fault_of(Reverse{.data = data, .writers = kThreads - 1}),
              HasSubstr("thread 0's read of 4 bytes is of shared memory that nobody has"));
}

TEST_F(Simulator, CatchesAMisalignedVectorLoad) {
  const auto load_at = [from = Pointer<const float>(data)](int index) {
    return [=] { load(from, Whole<4>{index}); };
  };
  EXPECT_EQ(fault_of(load_at(4)), "");
  EXPECT_THAT(fault_of(load_at(2)), HasSubstr("read of 16 bytes is misaligned"));
}

TEST_F(Simulator, CatchesAnAccessOutOfBounds) {
  const auto write_at = [to = data](int index) { return [=] { to.write(index, 0); }; };
  EXPECT_EQ(fault_of(write_at(kThreads - 1)), "");
  EXPECT_THAT(fault_of(write_at(kThreads)), HasSubstr("write of 4 bytes is out of bounds"));
  EXPECT_THAT(fault_of(write_at(-1)), HasSubstr("is out of bounds"));
  EXPECT_THAT(fault_of(Reverse{data}, {1, kThreads, kGrid.shared_bytes - 4}),
              HasSubstr("out of the bounds of shared memory"));
  EXPECT_THROW(Stream(context).zero(tensor.data(), tensor.bytes() + 1), Error);
}

TEST_F(Simulator, CatchesAHostPointerAndFreedMemory) {
  EXPECT_THAT(fault_of(Reverse{Pointer<float>(numbers.data())}), HasSubstr("a host pointer"));
  // From the middle of a large block, so that the launch's own memory does not come to lie there.
  const Pointer<float> freed(context.backend().allocate({DType::f32, {1 << 20}}).data<float>() +
                             (1 << 19));
  EXPECT_THAT(fault_of(Reverse{freed}), HasSubstr("freed memory"));
}

TEST_F(Simulator, ShufflesAndCatchesALaneThatStaysAway) {
  const auto swap_below = [values = data](unsigned threads, unsigned lanes) {
    return [=] {
      if (threadIdx.x >= threads) return;
      values.write(threadIdx.x, shuffle_xor(lanes, values.read(threadIdx.x), 1));
    };
  };
  EXPECT_EQ(fault_of(swap_below(4, 0xF)), "");
  const auto swapped = result();
  EXPECT_THAT(std::span(swapped).first(5), ::testing::ElementsAre(1, 0, 3, 2, 4));
  EXPECT_THAT(fault_of(swap_below(31, kWholeWarp)), HasSubstr("not all its lanes reach"));
  EXPECT_THAT(fault_of(swap_below(3, 0x7)), HasSubstr("lacks one of them"));
}

TEST_F(Simulator, RefusesALaunchThatAGpuWould) {
  const auto idle = [] {};
  EXPECT_EQ(fault_of(idle, {1, kBlock, kSmallGpu.shared_bytes}), "");
  EXPECT_THAT(fault_of(idle, {.blocks = 0}), HasSubstr("blocks, not 0"));
  EXPECT_THAT(fault_of(idle, {.blocks = 1LL << 31}), HasSubstr("blocks, not 2147483648"));
  EXPECT_THAT(fault_of(idle, {.threads = kBlock + 1}), HasSubstr("threads, not 257"));
  EXPECT_THAT(fault_of(idle, {.shared_bytes = kSmallGpu.shared_bytes + 1}),
              HasSubstr("bytes of shared memory"));
  EXPECT_THAT(fault_of([bulk = std::array<char, 32768>()] { static_cast<void>(bulk); }),
              HasSubstr("bytes of arguments"));
}

TEST_F(Simulator, WorksAgainAfterAFault) {
  EXPECT_NE(fault_of(Reverse{.data = data, .waiters = 1}), "");
  EXPECT_EQ(fault_of(Reverse{data}), "");
  EXPECT_EQ(result().front(), kThreads - 1);
}

}  // namespace
}  // namespace kernelgate::cuda_sim
