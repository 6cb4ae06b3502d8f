#include "tests/support/plugin_test.h"

namespace kernelgate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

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
  for (const auto& [behaviour, sign] : std::map<std::string, std::string>{
           {"no_barrier", "is nan"},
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
  EXPECT_THAT(one_case("atomics", "strict").each("check"), ElementsAre("repeat"));
}

}  // namespace
}  // namespace kernelgate::testing
