// The files of the release, which README.md in this folder describes.
#include <gmock/gmock.h>

#include "reports/model/result_file.h"
#include "tests/support/program.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;

class ReleasedFile : public ::testing::Test {
 protected:
  static std::string released(const std::string& name) {
    return KERNELGATE_SOURCES "/tests/release/" + name;
  }

  /// Today's results for the cases of results.json.
  std::string rerun() const {
    std::vector<std::string> words{
        "verify", "--backend", "cpu,xpu", "--simd", "portable", "--json", folder.path("now.json")};
    for (const reports::AccuracyResult& result :
         reports::read_result_file(released("results.json")).accuracy) {
      if (result.subject.backend == "cpu") words.insert(words.end(), {"--case", result.subject.id});
    }
    EXPECT_EQ(kernelgate_with(words).status, 0);
    return folder.path("now.json");
  }

  ScratchFolder folder;
};

TEST_F(ReleasedFile, OfResultsComparesWithTodaysAndNothingIsWorse) {
  const Outcome outcome = kernelgate_with({"compare", released("results.json"), rerun()});
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  EXPECT_THAT(outcome.out, ::testing::Not(HasSubstr("Changes")));
  EXPECT_EQ(
      kernelgate_with({"report", released("results.json"), "--out", folder.path("out")}).status, 0);
}

TEST_F(ReleasedFile, AsABaselineStillExcusesItsFailures) {
  std::vector<std::string> words{"verify", "--backend",  "eigen", "--level",
                                 "strict", "--failures", ""};
  for (const reports::AccuracyResult& result :
       reports::read_result_file(released("baseline.json")).accuracy) {
    words.insert(words.end(), {"--case", result.subject.id});
  }
  EXPECT_EQ(kernelgate_with(words).status, 1);
  words.insert(words.end(), {"--baseline", released("baseline.json")});
  const Outcome outcome = kernelgate_with(words);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("known from the baseline, 0 new"));
}

TEST_F(ReleasedFile, OfHistoryTakesTodaysResultsIntoItsOwnSeries) {
  const std::string history = folder.write("history.db", contents_of(released("history.db")));
  const auto lines_shown = [&history] {
    const Outcome outcome = kernelgate_with({"history", "show", "--history", history});
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return std::ranges::count(outcome.out, '\n');
  };
  const auto before = lines_shown();
  const Outcome added = kernelgate_with(
      {"history", "add", rerun(), "--history", history, "--commit", "today", "--machine", "any"});
  EXPECT_THAT(added.out, ::testing::ContainsRegex("Added [1-9][0-9]+ new figures"));
  EXPECT_EQ(lines_shown(), before);
}

}  // namespace
}  // namespace kernelgate::testing
