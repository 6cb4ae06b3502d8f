// `--operator FILE` in each command, with the stored definition and the kernels of defined.c.
#include "reference/graph/graph.h"
#include "reports/model/shards.h"
#include "tests/support/plugin_test.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;

class DefinitionFile : public PluginTest {
 protected:
  DefinitionFile() { library = plugin("defined"); }

  Run with_definition(const std::string& behaviour, std::vector<std::string> words) const {
    words.insert(words.end(), {"--operator", definition});
    return run(behaviour, words);
  }

  /// Later runs take the stored definition with this part replaced.
  void edit(const std::string& pointer, const nlohmann::json& value) {
    nlohmann::json edited = nlohmann::json::parse(contents_of(stored));
    edited[nlohmann::json::json_pointer(pointer)] = value;
    definition = folder.write("edited.json", edited.dump());
  }

  std::string refusal() const {
    const Run refused = with_definition("", {"verify", "--case", kCase});
    EXPECT_EQ(refused.status, 2) << refused.out;
    return refused.errors;
  }

  static constexpr const char* kCase = "rms_norm/f32/3x5/small";
  const std::string stored = KERNELGATE_SOURCES "/tests/stored/definition-1.json";
  std::string definition = stored;
};

TEST_F(DefinitionFile, ASoundPluginPassesTheSweepWithAnFp8Output) {
  const Run result = with_definition("", {"verify"});
  EXPECT_EQ(result.status, 0) << result.out << result.errors;
  EXPECT_GT(std::ranges::count(result.each("verdict"), "pass"), 300);
}

TEST_F(DefinitionFile, FitsItsSchema) {
  const auto validate = [this] {
    return run_program(
        {"jsonschema", "-i", definition, KERNELGATE_SOURCES "/docs/definition.schema.json"});
  };
  const Outcome outcome = validate();
  if (outcome.status == 127) GTEST_SKIP() << "jsonschema is not installed";
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  for (const reference::Primitive& primitive : reference::primitives()) {
    EXPECT_THAT(contents_of(KERNELGATE_SOURCES "/docs/definition.schema.json"),
                HasSubstr('"' + std::string(primitive.name) + '"'));
  }
  edit("/traces/0/nodes/1/primitive", "sort");
  EXPECT_EQ(validate().status, 1);
}

// Baselines and histories hold it.
TEST_F(DefinitionFile, KeepsItsDigest) {
  EXPECT_THAT(with_definition("", {"verify", "--case", kCase}).each("definition"),
              ::testing::ElementsAre("577b7556e2308ae6"));
}

TEST_F(DefinitionFile, AFaultIsExplainedReplayedAndCheckedFromItsFile) {
  const Run result = with_definition("no_epsilon", {"verify", "--case", kCase});
  ASSERT_EQ(result.status, 1) << result.errors;
  EXPECT_THAT(result.out, HasSubstr("allowed: no error"));
  const nlohmann::json& group = result.results.at("failures").at(0);
  const std::string replay = group.at("example").at("replay");
  EXPECT_THAT(replay, HasSubstr("--operator " + definition));
  const std::string saved = group.at("case_file");
  EXPECT_THAT(contents_of(saved), HasSubstr("F8_E5M2"));
  EXPECT_EQ(kernelgate_with({"check", saved, "--operator", definition}).status, 1);
  EXPECT_THAT(kernelgate_with({"check", saved}).errors, HasSubstr("--operator FILE"));
  const std::string right = folder.path("right.safetensors");
  kernelgate_with(
      {"run", saved, "--operator", definition, "--backend", "reference", "--out", right});
  EXPECT_EQ(kernelgate_with({"check", right, "--operator", definition}).status, 0);
}

TEST_F(DefinitionFile, IsListedWithItsTensorsAndHasNoSelftest) {
  EXPECT_THAT(with_definition("", {"list", "--arguments"}).out, HasSubstr("unit: e5m2 18x19\n"));
  EXPECT_EQ(kernelgate_with({"selftest", "--operator", definition}).status, 2);
}

TEST_F(DefinitionFile, ShardsMergeToTheWholeRun) {
  std::vector<std::string> shards;
  for (const char* shard : {"1/2", "2/2"}) {
    const Run part = with_definition("", {"verify", "--shape", "3x5", "--shard", shard});
    shards.push_back(folder.write(std::to_string(shards.size()), part.results.dump()));
  }
  EXPECT_EQ(reports::read_merged(shards).accuracy.size(),
            with_definition("", {"verify", "--shape", "3x5"}).each("id").size());
}

TEST_F(DefinitionFile, IsTimedWithTheBytesAndOperationsOfItsGraph) {
  // Under the sanitizers the roofline's arithmetic probe takes about as long as the default allows.
  const Run result = with_definition("", {"bench", "--shape", "8x16", "--timeout", "200"});
  const nlohmann::json& timing = result.results.at("timing").at(0);
  EXPECT_EQ(timing.at("bytes"), (4 + 4 + 1) * 8 * 16 + 4 * 16);
  EXPECT_EQ(timing.at("flops"), 4 * 8 * 16 + 3 * 8);
}

TEST_F(DefinitionFile, ResultsUnderAnotherDefinitionAreNotMatched) {
  const std::vector<std::string> words{"verify", "--case", kCase, "--case",
                                       "rms_norm/f32/1x1/normal"};
  const std::string base =
      folder.write("base.json", with_definition("no_epsilon", words).results.dump());
  std::vector with_baseline = words;
  with_baseline.insert(with_baseline.end(), {"--baseline", base});
  EXPECT_EQ(with_definition("no_epsilon", with_baseline).status, 0);
  edit("/allow", {"tf32"});
  const Run later = with_definition("no_epsilon", with_baseline);
  EXPECT_EQ(later.status, 1);
  EXPECT_THAT(later.errors, HasSubstr("the baseline has another definition of rms_norm"));
  const std::string head = folder.write("head.json", with_definition("", words).results.dump());
  EXPECT_THAT(kernelgate_with({"compare", base, head}).out, HasSubstr("another definition"));
  const std::string history = folder.path("history.db");
  kernelgate_with({"history", "add", base, "--history", history, "--commit", "a"});
  kernelgate_with({"history", "add", head, "--history", history, "--commit", "b"});
  const Outcome shown =
      kernelgate_with({"history", "show", "--history", history, "--op", "rms_norm"});
  EXPECT_THAT(shown.out, ::testing::ContainsRegex("k_needed +1 .*k_needed +1 ")) << shown.errors;
}

TEST_F(DefinitionFile, AsAWindowsEditorSavesItHasTheSameDigest) {
  const Run clean = with_definition("", {"verify", "--case", kCase});
  std::string text = "\xEF\xBB\xBF";
  for (const char c : nlohmann::json::parse(contents_of(stored)).dump(2)) {
    text += c == '\n' ? "\r\n" : std::string(1, c);
  }
  definition = folder.write("windows.json", text);
  EXPECT_EQ(with_definition("", {"verify", "--case", kCase}).each("definition"),
            clean.each("definition"));
}

TEST_F(DefinitionFile, ThatIsCutOffNewerOrAnotherKindOfFileIsRefused) {
  definition = folder.write("cut.json", contents_of(stored).substr(0, 700));
  EXPECT_THAT(refusal(), HasSubstr("cut.json: the file is cut off after 700 bytes"));
  edit("/definition_format", 2);
  EXPECT_THAT(refusal(), HasSubstr("It takes a newer kernelgate"));
  definition = KERNELGATE_SOURCES "/tests/stored/results-1.json";
  EXPECT_THAT(refusal(), HasSubstr("it is not a definition"));
  definition = folder.write("huge.json", "{");
  std::filesystem::resize_file(definition, 257 << 20);
  EXPECT_THAT(refusal(), HasSubstr("over the limit of 256 MiB"));
}

TEST_F(DefinitionFile, WhoseGraphDoesNotHoldTogetherIsRefused) {
  edit("/traces/0/nodes/1/operands", {99, 0});
  EXPECT_THAT(refusal(), HasSubstr("an operand is not an earlier node"));
  edit("/traces/0/nodes/1/primitive", "sort");
  EXPECT_THAT(refusal(), HasSubstr("primitive"));
  edit("/traces/0/outputs/0/node", 99);
  EXPECT_THAT(refusal(), HasSubstr("output y is not a node"));
}

TEST_F(DefinitionFile, WithAMisspeltKeyIsRefused) {
  edit("/alow", {"tf32"});
  EXPECT_THAT(refusal(), HasSubstr("it has the unknown key 'alow'; its keys may be"));
  edit("/dimensions/0/multiples_of", 8);
  EXPECT_THAT(refusal(), HasSubstr("dimensions[0] has the unknown key 'multiples_of'"));
  edit("/traces/0/nodes/1/operand", {0});
  EXPECT_THAT(refusal(), HasSubstr("traces[0].nodes[1] has the unknown key 'operand'"));
}

TEST_F(DefinitionFile, SaysWhatItWasNotSavedFor) {
  const Run result = with_definition("", {"verify", "--attr", "eps=0.5"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.errors, HasSubstr("eps=0.5: it was saved without a graph for that"));
}

}  // namespace
}  // namespace kernelgate::testing
