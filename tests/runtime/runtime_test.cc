// The code that calls the CUDA runtime, on its stand-in. Given a command, this is the program.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "kernelgate/kernelgate.h"
#include "kernels/cuda/backend.h"
#include "kernels/cuda/gpu/images.h"
#include "tests/runtime/stand_in.h"
#include "tests/support/program.h"

namespace kernelgate::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;

const std::string kCase = "scale/f32/5x7/normal";

class CudaRuntime : public ::testing::Test {
 protected:
  CudaRuntime() { stand_in() = {}; }

  static Outcome command(const std::string& condition, std::vector<std::string> words) {
    words.insert(words.begin(), {"env", "STAND_IN=" + condition,
                                 std::filesystem::read_symlink("/proc/self/exe").string()});
    return run_program(words);
  }

  std::map<std::string, std::string> verdicts() const {
    std::map<std::string, std::string> by_backend;
    const auto results = nlohmann::json::parse(contents_of(json));
    for (const nlohmann::json& result : results.at("accuracy")) {
      by_backend[result.at("backend")] = result.at("verdict");
    }
    return by_backend;
  }

  ScratchFolder folder;
  std::string json = folder.path("results.json");
  std::string sound = plugin("sound_on_stand_in");
  std::string faulting = plugin("faulting_on_stand_in");
};

TEST_F(CudaRuntime, AFaultIsBlamedOnItsOwnKernelInEitherOrder) {
  for (const auto& [first, second] : {std::pair(sound, faulting), std::pair(faulting, sound)}) {
    const Outcome outcome =
        command("", {"verify", "--case", kCase, "--plugin", first, "--plugin", second, "--json",
                     json, "--failures", folder.path("saved")});
    EXPECT_EQ(outcome.status, 1) << outcome.errors;
    EXPECT_THAT(verdicts(), ElementsAre(Pair("faulting", "crash"), Pair("sound", "pass")));
    EXPECT_THAT(outcome.out, AllOf(HasSubstr("illegal memory access"), Not(HasSubstr("already"))));
  }
}

TEST_F(CudaRuntime, TheBaseOfAComparisonIsNotBlamedForTheHeadsFault) {
  const Outcome outcome =
      command("", {"compare", sound, faulting, "--case", kCase, "--json", json});
  EXPECT_EQ(outcome.status, 1) << outcome.errors;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("illegal memory access"), Not(HasSubstr("already"))));
  EXPECT_THAT(verdicts(), Not(Contains(Pair("sound", "crash"))));
}

TEST_F(CudaRuntime, AFullOrTakenGpuStopsTheRunAndIsNoCrash) {
  for (const auto& [condition, cause] : {std::pair("full", "out of memory"), {"taken", "busy"}}) {
    const Outcome outcome = command(condition, {"verify", "--case", kCase, "--plugin", sound});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.errors, AllOf(HasSubstr(cause), HasSubstr("--jobs 1")));
    EXPECT_THAT(outcome.out, Not(HasSubstr("crash")));
  }
}

TEST_F(CudaRuntime, AGpuThatCanLoadNoImageIsUnavailable) {
  EXPECT_EQ(command("", {"list", "--backend", "cuda"}).status, 0);
  const Outcome outcome = command("old", {"list", "--backend", "cuda"});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.errors, HasSubstr("is sm_50, and this build has code for sm_"));
}

TEST(CudaImages, MachineCodeServesItsMajorVersionAndPtxNeedsANewDriver) {
  constexpr std::array kBuilt{75, 86, 100};
  for (const auto& [gpu, with_old_driver, with_new_driver] : {std::tuple(70, false, false),
                                                              {75, true, true},
                                                              {80, false, false},
                                                              {89, true, true},
                                                              {90, false, false},
                                                              {103, true, true},
                                                              {120, false, true}}) {
    EXPECT_EQ(cuda::has_image(kBuilt, gpu, false), with_old_driver) << gpu;
    EXPECT_EQ(cuda::has_image(kBuilt, gpu, true), with_new_driver) << gpu;
  }
}

TEST_F(CudaRuntime, ACapturedCallUsesTheGraphsOwnScratch) {
  Context context(make_cuda_backend());
  const Tensor x = context.backend().allocate({DType::f32, {300, 70}});
  Tensor y = context.backend().allocate({DType::f32, {70}});
  // First without scratch in the context, and then with.
  for (int captures = 1; captures <= 2; ++captures) {
    stand_in().is_capturing = true;
    column_sum(x, y, &context);
    stand_in().is_capturing = false;
    EXPECT_EQ(stand_in().captured_allocations, captures);
    EXPECT_EQ(stand_in().captured_frees, captures);
    column_sum(x, y, &context);
  }
  EXPECT_EQ(stand_in().captured_allocations, 2);
}

TEST_F(CudaRuntime, ATimeCoversWorkOnAnotherStream) {
  Context context(make_backend_on_current_gpu());
  const auto work = [] { stand_in().work_on_another_stream = std::chrono::milliseconds(30); };
  EXPECT_GE(context.backend().time(context, work), 0.03);
}

TEST_F(CudaRuntime, ABackendKeepsToItsGpuAndLeavesTheCurrentOneAlone) {
  stand_in().current_gpu = 1;
  Context context(make_backend_on_current_gpu());
  stand_in().current_gpu = 0;
  const Tensor x = context.backend().allocate({DType::f32, {300, 70}});
  Tensor y;
  EXPECT_GE(context.backend().time(context, [&] { column_sum(x, y, &context); }), 0);
  EXPECT_EQ(context.backend().hardware(), "second stand-in");
  EXPECT_THAT(stand_in().launches, ElementsAre(Key(1)));
  EXPECT_THAT(stand_in().allocations, Each(Pair(::testing::_, 1)));
  EXPECT_EQ(stand_in().current_gpu, 0);
}

}  // namespace
}  // namespace kernelgate::testing

int main(int argc, char** argv) {
  if (argc > 1 && !std::string_view(argv[1]).starts_with("--gtest")) {
    return kernelgate::cli::run_program(argc, argv, kernelgate::verify::builtin_operators());
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
