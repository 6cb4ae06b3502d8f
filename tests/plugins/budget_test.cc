#include "engine/time_budget.h"
#include "tests/support/plugin_test.h"

namespace kernelgate::testing {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

engine::Planned planned_case(const std::string& id) {
  return engine::planned(verify::parse_case(verify::builtin_operators(), "column_sum/" + id));
}

/// The cases that run, in order, for a kernel that takes `seconds_per_row`.
std::vector<std::size_t> order_within(double budget_seconds, double seconds_per_row,
                                      const std::vector<std::string>& ids) {
  std::vector<engine::Planned> cases(ids.size());
  std::ranges::transform(ids, cases.begin(), planned_case);
  engine::TimeBudget budget(cases, budget_seconds);
  std::vector<std::size_t> order;
  double spent = 0;
  while (const std::optional<std::size_t> next = budget.next(spent)) {
    const double seconds = seconds_per_row * static_cast<double>(cases[*next].on.subject.shape[0]);
    budget.record(order.emplace_back(*next), seconds);
    spent += seconds;
  }
  return order;
}

TEST(TimeBudget, TakesWhatIsNewBeforeWhatIsAlike) {
  EXPECT_THAT(order_within(10, 0.001, {"f32/9x9/normal", "f32/9x10/normal", "bf16/9x9/zeros"}),
              ElementsAre(0, 2, 1));
}

TEST(TimeBudget, StartsNoCaseThatItsRowsWouldMakeTooLong) {
  // The second has fewer elements than the first.
  EXPECT_THAT(order_within(10, 0.1, {"f32/9x4096/normal", "f32/4096x2/normal", "f32/5x5/normal"}),
              ElementsAre(0, 2));
}

TEST(TimeBudget, TriesALargeCaseOfWhichASmallOneTellsNothing) {
  EXPECT_THAT(order_within(10, 1e-4, {"f32/2x2/normal", "f32/4096x4096/normal"}),
              ElementsAre(0, 1));
}

TEST(TimeBudget, GivesEvenTheSlowestKernelSixteenCasesNoLargerThanTheFirst) {
  std::vector<std::string> ids{"f32/99x99/normal", "f32/100x99/zeros"};
  for (int rows = 1; rows < 30; ++rows) {
    ids.push_back("f32/" + std::to_string(rows) + "x99/normal");
  }
  EXPECT_THAT(order_within(10, 1000, ids), AllOf(SizeIs(16), Not(Contains(1))));
}

TEST(TimeBudget, ReportsTheCasesThatItLeftOut) {
  const Outcome outcome =
      kernelgate_with_workers({"verify", "--backend", "cpu", "--op", "scale", "--budget", "0.001"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("the budget of 0.001 s had no room for them"));
  EXPECT_THAT(outcome.out, HasSubstr("Passed in part: "));
}

}  // namespace
}  // namespace kernelgate::testing
