#include "tests/support/plugin_test.h"

namespace kernelgate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::Not;

class SimulatedPlugin : public PluginTest {
 protected:
  SimulatedPlugin() { library = plugin("simulated"); }

  Run one_case(const std::string& behaviour, const std::string& level = "standard") const {
    return run(behaviour, {"verify", "--case", "column_sum/f32/96x3/normal", "--level", level});
  }
};

TEST_F(SimulatedPlugin, OrdinaryCudaSourcePassesAndIsNeverTimed) {
  EXPECT_THAT(one_case("", "strict").each("verdict"), ElementsAre("pass"));
  const Run timed = run("", {"bench"});
  EXPECT_EQ(timed.status, 2);
  EXPECT_THAT(timed.errors, HasSubstr("simulated"));
}

TEST_F(SimulatedPlugin, EachFaultIsFound) {
  for (const auto& [behaviour, sign] : std::multimap<std::string, std::string>{
           {"no_barrier", "is nan"},
           {"no_barrier", "a barrier is probably missing"},
           {"early_return", "not all its lanes reach"},
           {"overrun", "fail"},
           {"misaligned", "requires 16 byte alignment"},
           {"past_shared", "past the end of dynamic shared memory"},
           {"large_block", "a block of 2048 x 1 x 1 threads is invalid"}}) {
    const Run outcome = one_case(behaviour);
    EXPECT_EQ(outcome.status, 1) << behaviour;
    EXPECT_THAT(outcome.out, HasSubstr(sign));
  }
}

TEST_F(SimulatedPlugin, AtomicSumsAreReportedAtStandardAndFailStrict) {
  const Run allowed = one_case("atomics");
  EXPECT_EQ(allowed.status, 0);
  EXPECT_EQ(allowed.results.at("accuracy")[0].at("repeatable"), false);
  EXPECT_THAT(allowed.each("reaches"), ElementsAre("standard"));
  EXPECT_THAT(allowed.out, HasSubstr("other bits on a second run"));
  const Run refused = one_case("atomics", "strict");
  EXPECT_THAT(refused.each("check"), ElementsAre("repeat"));
  EXPECT_THAT(refused.out, Not(HasSubstr("barrier")));
}

TEST_F(SimulatedPlugin, LayerNormsOnCubAndOnGroupsPassUntilAFaultIsPlanted) {
  const std::vector<std::string> command{"verify", "--profile", "smoke", "--shape", "5x301"};
  for (const auto& [name, sign] :
       std::map<std::string, std::string>{{"cub_layer_norm", "a barrier is probably missing"},
                                          {"groups_layer_norm", "past the end"}}) {
    library = plugin(name);
    const Run sound = run("", command);
    EXPECT_EQ(sound.status, 0) << sound.out;
    const Run faulty = run("fault", command);
    EXPECT_EQ(faulty.status, 1) << name;
    EXPECT_THAT(faulty.out, HasSubstr(sign));
  }
}

TEST_F(SimulatedPlugin, CollectivesAndIntrinsicsGiveTheirDocumentedValues) {
  library = plugin("known_values");
  const std::vector<std::string> command{"verify", "--case", "column_sum/f32/3x0/normal"};
  const Run outcome = run("", command);
  EXPECT_THAT(outcome.each("verdict"), ElementsAre("pass")) << outcome.out;
  EXPECT_THAT(run("without_asking", command).out, HasSubstr("need cudaFuncSetAttribute first"));
}

TEST_F(SimulatedPlugin, WhatTheSimulatorLacksIsNamedInOneLine) {
  const std::string compiler = program() + "-simcc";
  const auto in_kernel = [](const std::string& header, const std::string& code) {
    return "#include <" + header + ">\n__global__ void k(int* x) { " + code + " }\n";
  };
  for (const auto& [part, source] : std::multimap<std::string, std::string>{
           {"<cub/block/block_radix_sort.cuh>", in_kernel("cub/block/block_radix_sort.cuh", "")},
           {"cub::BlockLoad", in_kernel("cub/cub.cuh", "cub::BlockLoad<int, 32, 4> load;")},
           {"cooperative_groups::grid_group::sync",
            in_kernel("cooperative_groups.h", "cooperative_groups::this_grid().sync();")},
           {"__activemask", in_kernel("stdio.h", "*x = __activemask();")},
           {"inline PTX", in_kernel("stdio.h", R"(asm("mov.u32 %0, %%laneid;" : "=r"(*x));)")},
           {"inline PTX",
            in_kernel(
                "stdio.h",
                R"(float f = *x; asm volatile("ex2.approx.f32 %0, %1;" : "=f"(f) : "f"(f));)")},
           {"cudaGraphCreate", in_kernel("stdio.h", "cudaGraphCreate(nullptr, 0);")}}) {
    const Outcome outcome =
        run_program({compiler, folder.write("mine.cu", source), folder.path("mine.so")});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.errors, EndsWith("the simulator lacks " + part + "\n"));
    EXPECT_THAT(outcome.errors, Not(HasSubstr("shadows")));
    EXPECT_EQ(std::ranges::count(outcome.errors, '\n'), 1) << outcome.errors;
  }
}

TEST_F(SimulatedPlugin, AUsersHeadersAndMistakesAreTheirOwn) {
  const std::string header = folder.write("warp.h", "constexpr int mine = 1;\n");
  const auto build = [&](const std::string& value) {
    const std::string source =
        "#include <warp.h>\n__global__ void k(int* x) { *x = " + value + "; }\n";
    return run_program({program() + "-simcc", folder.write("mine.cu", source),
                        folder.path("mine.so"),
                        "-I" + std::filesystem::path(header).parent_path().string()});
  };
  EXPECT_EQ(build("mine").status, 0);
  EXPECT_THAT(build("hidden").errors, HasSubstr("the source did not build"));
}

}  // namespace
}  // namespace kernelgate::testing
