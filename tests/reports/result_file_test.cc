#include "reports/model/result_file.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numeric>
#include <random>

#include "reports/model/shards.h"
#include "tests/support/results.h"

namespace kernelgate::testing {
namespace {

using reports::Results;
using ::testing::HasSubstr;

class ResultFile : public ::testing::Test {
 protected:
  /// What `report` says of the files, which it must refuse.
  std::string refusal_of(std::vector<std::string> paths) const {
    paths.insert(paths.begin(), {"report", "--out", folder.path("report")});
    const Outcome outcome = kernelgate_with(paths);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_FALSE(std::filesystem::exists(folder.path("report")));
    return outcome.errors;
  }

  std::string edited(const std::string& from, const std::string& to) const {
    std::string text = contents_of(stored("results-1.json"));
    return folder.write("edited.json", text.replace(text.find(from), from.size(), to));
  }

  std::string shard(const std::string& part, std::vector<std::string> flags = {}) {
    std::string path = folder.path(std::to_string(++files) + ".json");
    flags.insert(flags.begin(), {"verify", "--profile", "smoke", "--op", "scale,column_sum",
                                 "--backend", "cpu,mine", "--shard", part, "--json", path,
                                 "--failures", folder.path("failures")});
    kernelgate_with(flags, faulty);
    return path;
  }

  /// It writes nothing in f16.
  std::shared_ptr<Backend> faulty =
      altered_backend([](const Kernel& sound, Context& context, const Call& call) {
        if (call.dtype() != DType::f16) sound(context, call);
      });
  ScratchFolder folder;
  int files = 0;
};

TEST_F(ResultFile, OfFormatOneOpensWhole) {
  // A later version may add values, and may lose none.
  const auto values_in = [](const std::string& text) {
    return nlohmann::json::parse(text).flatten();
  };
  const nlohmann::json original = values_in(contents_of(stored("results-1.json")));
  const nlohmann::json again =
      values_in(result_json(reports::read_result_file(stored("results-1.json"))));
  for (const auto& [place, value] : original.items()) {
    ASSERT_TRUE(again.contains(place)) << place;
    EXPECT_EQ(again[place], value) << place;
  }
  EXPECT_GT(original.size(), 200);
}

TEST_F(ResultFile, FitsItsSchema) {
  const auto validate = [](const std::string& path) {
    return run_program({"jsonschema", "-i", path, KERNELGATE_SOURCES "/docs/result.schema.json"});
  };
  const Outcome outcome =
      validate(save(folder, "new.json", reports::read_result_file(stored("results-1.json"))));
  if (outcome.status == 127) GTEST_SKIP() << "jsonschema is not installed";
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  EXPECT_EQ(validate(edited(R"("verdict": "pass")", R"("verdict": "fine")")).status, 1);
}

TEST_F(ResultFile, AsAWindowsEditorSavesItReadsTheSame) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : contents_of(stored("results-1.json"))) {
    text += c == '\n' ? "\r\n" : std::string(1, c);
  }
  EXPECT_EQ(result_json(reports::read_result_file(folder.write("saved.json", text))),
            result_json(reports::read_result_file(stored("results-1.json"))));
}

TEST_F(ResultFile, ThatIsCutOffAnywhereSaysSo) {
  const std::string text = contents_of(stored("results-1.json"));
  for (std::size_t size = 1; size + 1 < text.size(); size += 211) {
    EXPECT_THAT(
        refusal_of({folder.write("cut.json", text.substr(0, size))}),
        HasSubstr("cut.json: the file is cut off after " + std::to_string(size) + " bytes"));
  }
}

TEST_F(ResultFile, ThatIsNotOneOrIsNewerSaysWhy) {
  EXPECT_THAT(refusal_of({folder.write("new.json", R"({"format": 2})")}),
              HasSubstr("it has format 2, and this kernelgate reads format 1. It takes a newer"));
  EXPECT_THAT(refusal_of({folder.write("empty.json", "")}), HasSubstr("the file is empty"));
  EXPECT_THAT(refusal_of({folder.write("list.json", "[1]")}), HasSubstr("not a result file"));
  EXPECT_THAT(refusal_of({field_case("clip-zero")}), HasSubstr("not a result file"));
  EXPECT_THAT(refusal_of({folder.path("none.json")}), HasSubstr("none.json: No such file"));
  EXPECT_THAT(refusal_of({edited(R"("verdict": "pass")", R"("verdict": "fine")")}),
              HasSubstr("].verdict is not one of pass, fail"));
  EXPECT_THAT(refusal_of({edited(R"("accuracy")", R"("acuracy")")}),
              HasSubstr("accuracy is missing"));
  EXPECT_THAT(refusal_of({edited(R"("origin": 1)", R"("origin": 99)")}),
              HasSubstr("origin is not a whole number from 0 to"));
}

TEST(Shards, HoldEachItemOnceAndDifferByLessThanTheCostliest) {
  std::mt19937 chance(1);
  std::vector<double> costs(500);
  std::ranges::generate(costs, [&] { return 1 << chance() % 12; });
  std::vector<int> holders(costs.size());
  for (int index = 1; index <= 7; ++index) {
    const std::vector<bool> own = reports::members_of({index, 7}, costs);
    std::transform(own.begin(), own.end(), holders.begin(), holders.begin(), std::plus());
    EXPECT_NEAR(std::inner_product(own.begin(), own.end(), costs.begin(), 0.0),
                std::reduce(costs.begin(), costs.end()) / 7, 8);
  }
  EXPECT_THAT(holders, ::testing::Each(1));
  for (const char* text : {"0/4", "5/4", "1", "1/", "1/4x", "-1/4", "1/99999999999"}) {
    EXPECT_FALSE(reports::parse_shard(text)) << text;
  }
}

TEST_F(ResultFile, FourMergedShardsGiveTheVerdictsOfOneRun) {
  const auto verdicts = [](const std::vector<std::string>& paths) {
    const Results results = reports::read_merged(paths);
    std::multiset<std::tuple<std::string, std::string, reports::Verdict, double>> all;
    for (const auto& [subject, level, judgement, replay, known] : results.accuracy) {
      all.emplace(subject.id, subject.backend, judgement.verdict, judgement.limit_used);
    }
    for (const reports::FailureGroup& group : results.failures) {
      all.emplace(group.example.subject.op, group.in_common, reports::Verdict::fail, group.cases);
    }
    EXPECT_EQ(results.failures.size(), 2);
    return all;
  };
  EXPECT_EQ(verdicts({shard("3/4"), shard("1/4"), shard("4/4"), shard("2/4")}),
            verdicts({shard("1/1")}));
}

TEST_F(ResultFile, AMissingDoubledOrMismatchedShardIsRefused) {
  const std::string first = shard("1/2");
  const std::string second = shard("2/2");
  EXPECT_THAT(refusal_of({first}), HasSubstr("shard 2/2 of the run in " + first + " is missing"));
  EXPECT_THAT(refusal_of({first, second, shard("2/2")}), HasSubstr("shard 2/2 is there twice"));
  EXPECT_THAT(refusal_of({first, shard("2/2", {"--seed", "1"})}),
              HasSubstr("does not match it: seed 1 against 0"));
  EXPECT_THAT(refusal_of({first, shard("2/3")}), HasSubstr("a shard count of 3 against 2"));
  EXPECT_THAT(refusal_of({first, shard("2/2", {"--level", "standard"})}),
              HasSubstr("other cases, backends, levels"));
  EXPECT_THAT(refusal_of({first, second, shard("1/1")}), HasSubstr("one run is there twice"));
}

TEST_F(ResultFile, ShardsMayComeFromDifferentMachines) {
  const Results merged = reports::read_merged(
      std::vector{shard("1/2", {"--threads", "1"}), shard("2/2", {"--threads", "3"})});
  const Results again = reports::read_result_file(save(folder, "merged.json", merged));
  EXPECT_EQ(again.origin_of(again.accuracy.front().subject).machine.threads, 1);
  EXPECT_EQ(again.origin_of(again.accuracy.back().subject).machine.threads, 3);
}

TEST_F(ResultFile, KeepsTheStateOfACaseWhateverItsMessageSays) {
  Results run = a_run();
  run.accuracy = {a_result(1, reports::Verdict::unavailable), a_result(2, reports::Verdict::crash)};
  run.accuracy[0].judgement.skipped = true;
  run.accuracy[0].subject.file = "some/case";
  run.accuracy[1].judgement.gpu_had_failed = true;
  run.accuracy[1].judgement.in_later_call = true;
  const Results read = reports::read_result_file(save(folder, "run", run));
  EXPECT_TRUE(read.accuracy[0].judgement.is_skipped_for_time());
  EXPECT_EQ(read.accuracy[0].subject.file, "some/case");
  EXPECT_TRUE(read.accuracy[1].judgement.gpu_had_failed);
  EXPECT_TRUE(read.accuracy[1].judgement.in_later_call);
}

TEST_F(ResultFile, OnlyItsReaderTakesStateFromAPrefix) {
  Results older = a_run();
  older.accuracy = {a_result(1, reports::Verdict::unavailable),
                    a_result(2, reports::Verdict::unavailable)};
  older.accuracy[0].judgement.message = "passed over: no time";
  older.accuracy[0].subject.id = "file:some/case";
  EXPECT_FALSE(older.accuracy[0].judgement.is_skipped());
  const Results read = reports::read_result_file(save(folder, "older", older));
  EXPECT_TRUE(read.accuracy[0].judgement.is_skipped_for_time());
  EXPECT_EQ(read.accuracy[0].subject.file, "some/case");
  EXPECT_FALSE(read.accuracy[1].judgement.is_skipped());
  EXPECT_EQ(read.accuracy[1].subject.file, "");
}

}  // namespace
}  // namespace kernelgate::testing
