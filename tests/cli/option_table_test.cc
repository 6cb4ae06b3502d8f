#include "engine/option_table.h"

#include <gmock/gmock.h>

#include "tests/support/program.h"

namespace kernelgate::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Settings = std::vector<std::pair<std::string_view, std::string_view>>;

engine::Options options_with(const Settings& settings) {
  engine::Options options;
  for (const auto& [name, word] : settings) {
    engine::option_named(name).set(options, word);
  }
  return options;
}

TEST(OptionTable, EachCommandsHelpShowsItsRows) {
  using enum engine::Command;
  for (const auto& [command, words] : std::map<engine::Command, std::vector<std::string>>{
           {kList, {"list", "--help"}},
           {kVerify, {"verify", "--help"}},
           {kRun, {"run", "--help"}},
           {kCheck, {"check", "--help"}},
           {kBench, {"bench", "--help"}},
           {kCompare, {"compare", "--help"}},
           {kSelftest, {"selftest", "--help"}},
           {kReport, {"report", "--help"}},
           {kHistoryShow, {"history", "show", "--help"}}}) {
    const std::string help = kernelgate_with(words).out;
    for (const engine::OptionSpec* spec : options_of(command)) {
      EXPECT_THAT(help, HasSubstr(spec->flag())) << words[0];
      EXPECT_THAT(help, HasSubstr(spec->help)) << words[0];
    }
  }
  EXPECT_EQ(kernelgate_with({"bench", "--budget", "1"}).status, 2);
}

TEST(OptionTable, AListTakesCommasAndAPathKeepsThem) {
  const engine::Options options =
      options_with({{"op", "scale, lamb,"}, {"op", "gelu"}, {"plugin", "a,b.so"}});
  EXPECT_THAT(options.operators, ElementsAre("scale", "lamb", "gelu"));
  EXPECT_THAT(options.plugins, ElementsAre("a,b.so"));
}

TEST(OptionTable, ABadValueNamesItsFlagAndWhatItTakes) {
  for (const auto& [words, message] : std::map<std::vector<std::string>, std::string>{
           {{"verify", "--budget", "0"}, "--budget takes a number of seconds above 0, not '0'"},
           {{"verify", "--timeout", "nan"}, "--timeout takes a number of seconds"},
           {{"verify", "--jobs", "0"}, "--jobs takes a whole number from 1 to 1024, not '0'"},
           {{"verify", "--shard", "3/2"}, "--shard takes I/N, with I from 1 to N"},
           {{"verify", "--xpu", "cores"}, "--xpu takes NAME=VALUE, not 'cores'"},
           {{"verify", "--op", ","}, "unknown operator ','"},
           {{"verify", "--in-process", "--timeout", "1"}, "--timeout excludes --in-process"}}) {
    const Outcome outcome = kernelgate_with(words);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.errors, HasSubstr(message));
  }
}

TEST(OptionTable, AReplayHasOnlyWhatItsCommandTakesAndACaseDependsOn) {
  const engine::Options options = options_with({{"case", "scale/f32/2/normal"},
                                                {"budget", "5"},
                                                {"jobs", "2"},
                                                {"timeout", "0.5"},
                                                {"simd", "portable"},
                                                {"min_effect", "300%"},
                                                {"warm_cache", "true"}});
  EXPECT_THAT(replay_arguments(options, engine::kVerify),
              ElementsAre("--case", "scale/f32/2/normal", "--seed", "0", "--timeout", "0.5",
                          "--simd", "portable"));
  EXPECT_THAT(replay_arguments(options, engine::kCompare),
              ElementsAre("--case", "scale/f32/2/normal", "--timeout", "0.5", "--min-effect", "300",
                          "--warm-cache"));
}

TEST(OptionTable, AWorkerGetsEveryKernelOptionBack) {
  const engine::Options given = options_with({{"plugin", "a,b.so"},
                                              {"input", "xs.1=a=b.npy:t"},
                                              {"seed", "18446744073709551615"},
                                              {"xpu", "cores=4,l3_bytes=1KiB"},
                                              {"with_selftests", "true"},
                                              {"exhaustive", "true"},
                                              {"budget", "5"}});
  engine::Options received;
  for (const auto& [name, words] : words_for_workers(given)) {
    for (const std::string& word : words) {
      engine::option_named(name).set(received, word);
    }
  }
  // This binding stops compiling if KernelOptions gains a member, which then needs a row.
  const auto& [plugins, definitions, inputs, simd, seed, xpu, threads, warm_cache, unchecked,
               with_selftests, exhaustive] = static_cast<const engine::KernelOptions&>(received);
  EXPECT_EQ(words_for_workers(given).size(), 11);
  EXPECT_EQ(plugins, given.plugins);
  EXPECT_EQ(inputs.at(0).name, "xs.1");
  EXPECT_EQ(inputs.at(0).source, "a=b.npy:t");
  EXPECT_EQ(seed, UINT64_MAX);
  EXPECT_EQ(xpu.cores, 4);
  EXPECT_EQ(xpu.l3_bytes, 1024);
  EXPECT_TRUE(with_selftests);
  EXPECT_TRUE(exhaustive);
  EXPECT_FALSE(warm_cache);
  EXPECT_EQ(received.budget, 0);
}

}  // namespace
}  // namespace kernelgate::testing
