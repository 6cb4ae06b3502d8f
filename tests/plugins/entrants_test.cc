#include "engine/entrants.h"

#include <gmock/gmock.h>

#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

using OnFailure = engine::Entrants::OnFailure;
using ::testing::ElementsAre;

/// Who enters a second case, after cpu has failed only `strict`, eigen has crashed, and xpu passed.
std::vector<std::string> second_entries(OnFailure on_failure) {
  std::vector<verify::BackendUnderTest> backends;
  for (const char* name : {"cpu", "eigen", "xpu"}) {
    backends.push_back({registry().backend(name), verify::Level::strict});
  }
  engine::Entrants entrants(backends, on_failure);
  entrants.enter({}, [](const engine::Job& /*job*/) {
    return engine::Reply{
        {{.verdict = reports::Verdict::fail, .reaches = reports::LevelReached::standard},
         {.verdict = reports::Verdict::crash},
         {}}};
  });
  std::vector<std::string> entries;
  const engine::Reply reply = entrants.enter({}, [&](const engine::Job& job) {
    for (const auto& [backend, level] : job.backends) {
      entries.push_back(backend + " " + std::string(name_of(level)));
    }
    return engine::Reply{std::vector<reports::Judgement>(job.backends.size())};
  });
  EXPECT_EQ(reply.judgements.at(1).verdict,
            on_failure == OnFailure::stay ? reports::Verdict::pass : reports::Verdict::unavailable);
  EXPECT_EQ(reply.judgements.at(2).verdict, reports::Verdict::pass);
  return entries;
}

TEST(Entrants, StayLeaveOrStepDownAtAFailure) {
  EXPECT_THAT(second_entries(OnFailure::stay),
              ElementsAre("cpu strict", "eigen strict", "xpu strict"));
  EXPECT_THAT(second_entries(OnFailure::leave), ElementsAre("xpu strict"));
  EXPECT_THAT(second_entries(OnFailure::step_down), ElementsAre("cpu standard", "xpu strict"));
}

}  // namespace
}  // namespace kernelgate::testing
