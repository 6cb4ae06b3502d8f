// The emulated device on its own: what it refuses, and how it says so.
#include <gmock/gmock.h>

#include "kernelgate/error.h"
#include "kernels/xpu/driver.h"

namespace kernelgate::xpu {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::ThrowsMessage;

MATCHER_P2(fails_with, code, text, "") {
  *result_listener << name_of(arg.code) << ": " << arg.detail;
  return arg.code == code && arg.detail.find(text) != std::string::npos;
}

class XpuEmulator : public ::testing::Test {
 protected:
  static constexpr int kCount = 4;

  Global<float> allocate() {
    Global<float> memory;
    check(device.allocate(Pool::tensors, kCount * sizeof(float), memory.address), "allocate");
    return memory;
  }

  std::array<float, kCount> download(Global<float> from) {
    std::array<float, kCount> values{};
    check(device.copy(Route::to_host, values.data(), as_pointer(from.address), sizeof(values)), "");
    return values;
  }

  Status run(const std::function<void(Core&)>& body, const Grid& grid = {}) {
    return device.launch("test", {grid, body});
  }

  Emulator device{{.l3_bytes = 100, .global_bytes = 1000}};
};

TEST_F(XpuEmulator, RefusesAHostPointerInAKernelAndInACopy) {
  float on_host = 0;
  const Global<float> pointer{reinterpret_cast<Address>(&on_host)};
  EXPECT_THAT(run([&](Core& core) { put(core, pointer, 1); }),
              fails_with(Code::runtime_error, "destination of a DMA of 4 bytes is a host pointer"));
  EXPECT_EQ(on_host, 0);
  EXPECT_THAT(device.copy(Route::to_device, &on_host, &on_host, 4),
              fails_with(Code::invalid_parameter, "the destination is a host pointer"));
  void* on_device = as_pointer(allocate().address);
  EXPECT_THAT(device.copy(Route::to_device, on_device, on_device, 4),
              fails_with(Code::invalid_parameter, "the source is not on the host"));
}

TEST_F(XpuEmulator, RefusesADmaOutOfBoundsByOneElementAtEitherEnd) {
  const Global<float> memory = allocate();
  const auto fill = [&](int first, int count) {
    return run([&](Core& core) { Local<float>(core, 8).fill(memory + first, count); });
  };
  EXPECT_TRUE(fill(0, kCount).ok());
  EXPECT_THAT(fill(0, kCount + 1), fails_with(Code::runtime_error, "is out of bounds"));
  EXPECT_THAT(fill(-1, 2), fails_with(Code::runtime_error, "is out of bounds"));
  EXPECT_THAT(run([&](Core& core) { Local<float>(core, 3).fill(memory, 4); }),
              fails_with(Code::runtime_error, "out of the bounds of its local buffer"));
  EXPECT_THAT(run([](Core& core) { put(core, Shared<float>{16}, 1); }, {.shared_bytes = 16}),
              fails_with(Code::runtime_error, "out of the bounds of shared memory"));
}

TEST_F(XpuEmulator, RefusesToExceedLocalMemory) {
  const auto take = [&](int bytes) {
    return run([bytes](Core& core) {
      const Local<std::uint8_t> first(core, 4096);
      const Local<std::uint8_t> second(core, bytes);
    });
  };
  EXPECT_THAT(take(4097), fails_with(Code::runtime_error, "local memory is exceeded"));
  EXPECT_TRUE(take(4096).ok());
}

TEST_F(XpuEmulator, RefusesScratchAfterItsScopeInL3AndInGlobalMemory) {
  for (const int bytes : {4, 200}) {
    Global<float> scratch;
    const auto use = [&] { return run([&](Core& core) { put(core, scratch, 1); }); };
    {
      ScratchGuard guard(device);
      ASSERT_TRUE(guard.allocate(bytes, scratch.address).ok());
      EXPECT_TRUE(use().ok());
    }
    ScratchGuard next(device);
    Address newer = 0;
    ASSERT_TRUE(next.allocate(bytes, newer).ok());
    EXPECT_THAT(use(), fails_with(Code::runtime_error, "scratch memory whose scope has ended"));
  }
}

TEST_F(XpuEmulator, RefusesFreedMemory) {
  const Global<float> memory = allocate();
  device.free(memory.address);
  EXPECT_THAT(run([&](Core& core) { fetch(core, memory); }),
              fails_with(Code::runtime_error, "is freed memory"));
}

TEST_F(XpuEmulator, PoisonsFreshGlobalScratchAndLocalMemory) {
  const Global<float> memory = allocate();
  EXPECT_THAT(download(memory), Each(IsNan()));
  ScratchGuard guard(device);
  Global<float> scratch;
  ASSERT_TRUE(guard.allocate(kCount * sizeof(float), scratch.address).ok());
  EXPECT_THAT(download(scratch), Each(IsNan()));

  const Status status = run([&](Core& core) {
    put(core, memory, 1);
    put(core, memory + 1, 2);
    // In the place that held those two.
    Local<float>(core, 1).drain(memory + 1, 1);
  });
  EXPECT_TRUE(status.ok());
  EXPECT_THAT(download(memory), ElementsAre(1, IsNan(), IsNan(), IsNan()));
}

TEST_F(XpuEmulator, CoresShareMemoryOnlyAcrossABarrier) {
  const Global<float> memory = allocate();
  const auto rotate = [&](bool waits) {
    return run(
        [&](Core& core) {
          put(core, Shared<float>() + core.index(), static_cast<float>(core.index()));
          if (waits) core.barrier();
          put(core, memory + core.index(), fetch(core, Shared<float>() + (core.index() + 1) % 4));
        },
        {.cores = 4, .shared_bytes = 16});
  };
  EXPECT_THAT(rotate(false), fails_with(Code::runtime_error, "nobody has written yet"));
  EXPECT_TRUE(rotate(true).ok());
  EXPECT_THAT(download(memory), ElementsAre(1, 2, 3, 0));
  EXPECT_THAT(run([](Core& core) { put(core, Shared<float>(), 1); }, {1, 2, 4}),
              fails_with(Code::runtime_error, "a barrier is missing"));
}

TEST_F(XpuEmulator, RefusesABarrierThatNotAllCoresReach) {
  const auto body = [](Core& core) {
    if (core.index() == 1) core.barrier();
  };
  EXPECT_THAT(run(body, {.cores = 2}),
              fails_with(Code::runtime_error, "a barrier that not all cores reach"));
}

TEST_F(XpuEmulator, HasNoF64AndNoMoreCoresThanItsOptionsSay) {
  EXPECT_THAT(run([](Core& core) { const Local<double> wide(core, 1); }),
              fails_with(Code::not_implemented, "no f64"));
  for (const Grid& grid : {Grid{9, 1}, Grid{1, 65}, Grid{0, 1}, Grid{1, 1, (256 << 10) + 1}}) {
    EXPECT_THAT(run([](Core& /*core*/) {}, grid),
                fails_with(Code::invalid_parameter, "the device has 8 x 64 and 262144"));
  }
}

TEST_F(XpuEmulator, ScratchComesFromL3ThenGlobalMemoryAndGoesWithItsScope) {
  const Costs costs = device.costs([&] {
    ScratchGuard guard(device);
    Address address = 0;
    for (const int bytes : {60, 70, 40}) {
      EXPECT_TRUE(guard.allocate(bytes, address).ok());
    }
    EXPECT_THAT(guard.allocate(931, address), fails_with(Code::no_workspace, "has 930 free"));
    EXPECT_EQ(device.scratch_in_use(), 170);
  });
  EXPECT_EQ(costs.peak_l3_bytes, 100);
  EXPECT_EQ(costs.peak_global_scratch_bytes, 70);
  EXPECT_EQ(device.scratch_in_use(), 0);
}

TEST_F(XpuEmulator, CountsDmaToGlobalMemoryButNotToSharedMemory) {
  const Global<float> memory = allocate();
  const auto body = [&](Core& core) {
    put(core, Shared<float>() + core.index(), fetch(core, memory));
  };
  const Costs costs = device.costs([&] { EXPECT_TRUE(run(body, {2, 3, 12}).ok()); });
  EXPECT_EQ(costs.dma_bytes, 2 * 3 * 4);
  EXPECT_EQ(costs.launches, 1);
}

struct Overrun {
  void operator()(Core& core) const { const Local<float> buffer(core, 1 << 20); }
};

TEST_F(XpuEmulator, AStatusBecomesAnErrorThatNamesTheOperatorAndTheCall) {
  Driver driver(device, "mine");
  EXPECT_THAT([&] { driver.scratch<float>(1000); },
              ThrowsMessage<Error>(HasSubstr("mine: xpu scratch: no workspace")));
  EXPECT_THAT([&] { check(run(Overrun()), "launch of Overrun", "mine"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("mine: xpu launch of Overrun: runtime error"),
                                         HasSubstr("cluster 0, core 0"))));
  EXPECT_THROW(check({Code::not_implemented}, "launch"), UnsupportedError);
}

}  // namespace
}  // namespace kernelgate::xpu
