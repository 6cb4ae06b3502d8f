#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "verify/files/case_file.h"

namespace kernelgate::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using Json = nlohmann::json;

class Commands : public ::testing::Test {
 protected:
  Json results_of(std::vector<std::string> arguments, int status = 0,
                  const std::shared_ptr<const Backend>& extra = nullptr) const {
    arguments.insert(arguments.end(), {"--json", folder.path("results.json")});
    const Outcome outcome = kernelgate_with(arguments, extra);
    EXPECT_EQ(outcome.status, status) << outcome.errors;
    return Json::parse(contents_of(folder.path("results.json")));
  }

  std::string npy(const std::string& name, const std::vector<Extended>& values,
                  const std::string& shape) const {
    return folder.write(name,
                        npy_file("{'descr': '<f8', 'fortran_order': False, 'shape': " + shape + "}",
                                 bytes_of(tensor_of(DType::f64, values))));
  }

  static void expect_bad_request(const std::vector<std::string>& arguments,
                                 const std::string& cause) {
    const Outcome outcome = kernelgate_with(arguments);
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.errors, HasSubstr(cause));
  }

  ScratchFolder folder;
};

TEST_F(Commands, ListShowsTypesBackendsAndArguments) {
  EXPECT_THAT(kernelgate_with({"list", "--backend", "cpu,eigen"}).out,
              ContainsRegex("lamb +f32 f64 f16 bf16 +f32 f64 f16 bf16\n"));
  EXPECT_THAT(kernelgate_with({"list", "--arguments", "--op", "layer_norm"}).out,
              HasSubstr("x, scale?, bias?\n  attributes: epsilon=1e-05, begin_norm_axis=1\n"));
}

TEST_F(Commands, TheResultFileHasEveryPromisedKey) {
  const Json results = results_of({"verify", "--op", "Column_Sum", "--dtype", "HALF", "--backend",
                                   "CPU", "--shape", "512,300", "--profile", "smoke", "--seed", "5",
                                   "--threads", "3", "--simd", "portable"});
  EXPECT_EQ(results.at("format"), 1);
  EXPECT_EQ(results.at("seed"), 5);
  EXPECT_EQ(results.at("machine").at("simd"), "portable");
  EXPECT_EQ(results.at("machine").at("threads"), 3);
  for (const char* key :
       {"/profile", "/shard", "/complete", "/machine/cpu", "/machine/gpu", "/build/version",
        "/build/commit", "/build/compiler", "/timing", "/accuracy/0/replay"}) {
    EXPECT_TRUE(results.contains(Json::json_pointer(key))) << key;
  }
  ASSERT_EQ(results.at("accuracy").size(), 1);
  Json only = results.at("accuracy")[0];
  EXPECT_THAT(only.at("limit_used").get<double>(),
              ::testing::AllOf(::testing::Gt(0.5), ::testing::Le(1)));
  EXPECT_NEAR(only.at("max_ulp").get<double>(), 0.5, 0.1);
  EXPECT_LT(only.at("margin_used").get<double>(), 0.5);
  EXPECT_NEAR(only.at("sensitivity").at("y").get<double>(), 0x1p-11, 0x1p-12);
  for (const char* key :
       {"limit_used", "margin_used", "max_ulp", "replay", "k_needed", "sensitivity"}) {
    only.erase(key);
  }
  EXPECT_EQ(
      only,
      Json::parse(R"({"id": "column_sum/f16/512x300/normal", "op": "column_sum", "backend": "cpu",
      "dtype": "f16", "shape": [512, 300], "level": "strict", "verdict": "pass",
      "evidence": true})"));
}

TEST_F(Commands, AnInfiniteErrorStaysValidJson) {
  const auto idle = altered_backend([](const Kernel&, Context&, const Call&) {});
  const Json result =
      results_of({"verify", "--backend", "mine", "--case", "scale/f32/2/normal"}, 1, idle)
          .at("accuracy")[0];
  EXPECT_EQ(result.at("limit_used"), "inf");
  EXPECT_EQ(result.at("worst").at("got"), "nan");
}

TEST_F(Commands, BadUsageNamesItsCause) {
  expect_bad_request({}, "name a command");
  expect_bad_request({"verify", "--frobnicate"}, "--frobnicate");
  expect_bad_request({"verify", "--op", "layernorm"}, "choose from adamw,");
  expect_bad_request({"verify", "--backend", "tpu"}, "choose from cpu, cuda, cuda-sim,");
  expect_bad_request({"verify", "--simd", "neon"}, "portable");
  expect_bad_request({"verify", "--level", "lax"}, "strict, standard");
  expect_bad_request({"verify", "--seed", "-1"}, "--seed");
  expect_bad_request({"verify", "--op", "lamb", "--dtype", "i8"}, "lamb takes only");
  expect_bad_request({"verify", "--op", "column_sum", "--shape", "7"}, "rows x columns");
  expect_bad_request({"verify", "--op", "dropout", "--attr", "p=2"}, "p must be in [0, 1]");
  expect_bad_request({"verify", "--op", "dropout", "--attr", "q=1"},
                     "q is not one of its attributes");
  expect_bad_request({"verify", "--attr", "p"}, "NAME=VALUE");
  expect_bad_request({"verify", "--case", "scale/f32/2/normal/sideways"}, "no switch 'sideways'");
  expect_bad_request({"verify", "--case", "scale/f32/2/normal", "--op", "lamb"},
                     "nothing was checked");
  expect_bad_request({"verify", "--json", folder.path("absent/results.json")}, "cannot write");
}

TEST_F(Commands, AShapeBeyondMemoryIsRefusedBeforeAnyWork) {
  for (const char* command : {"verify", "bench"}) {
    expect_bad_request({command, "--shape", "10000000x10000000"}, "GB of memory");
  }
  expect_bad_request({"verify", "--op", "column_sum", "--shape", "0x10000000000000"},
                     "GB of memory");
  expect_bad_request({"verify", "--case", "layer_norm/f32/0x10000000x10000000x1/normal"},
                     "GB of memory");
}

TEST_F(Commands, AUsersTensorAndAttributeReachTheKernelInEachType) {
  std::vector<std::vector<Extended>> seen;
  const auto spy =
      altered_backend([&seen](const Kernel& sound, Context& context, const Call& call) {
        seen.push_back(values_of(call.input("x")));
        EXPECT_EQ(call.real("epsilon"), 0.25);
        EXPECT_EQ(call.input("scale").shape(), Shape({2}));
        sound(context, call);
      });
  const std::string x = "x=" + npy("x.npy", {1, 2, 3, 1 + 0x1p-9}, "(2, 2)");
  results_of(
      {"verify", "--op", "layer_norm", "--backend", "mine", "--input", x, "--attr", "epsilon=0.25"},
      0, spy);
  const std::vector<Extended> whole{1, 2, 3, 1 + 0x1p-9};
  const std::vector<Extended> narrow{1, 2, 3, 1};
  // Each case runs twice.
  EXPECT_THAT(seen,
              ::testing::ElementsAre(whole, whole, whole, whole, whole, whole, narrow, narrow));
}

TEST_F(Commands, OtherInputsAreMadeToFitAUsersVector) {
  const Json results = results_of({"verify", "--input", "bias=" + npy("b.npy", {1, 2, 3}, "(3,)")});
  EXPECT_EQ(results.at("accuracy")[0].at("op"), "fused_dropout_add_layer_norm");
  EXPECT_EQ(results.at("accuracy")[0].at("shape")[1], 3);
}

TEST_F(Commands, AnOperatorThatCannotTakeAUsersTensorIsNamed) {
  const std::string x = "x=" + npy("x.npy", {1, 2.5}, "(2,)");
  const Outcome outcome = kernelgate_with({"verify", "--input", x});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.errors, HasSubstr("not checked in f32: column_sum"));
  expect_bad_request({"verify", "--input", x, "--op", "scale", "--dtype", "i8"},
                     "2.5, which i8 cannot hold");
  expect_bad_request({"verify", "--input", x, "--shape", "3"}, "differs");
  expect_bad_request({"verify", "--input", "z" + x}, "no operator takes");
}

TEST_F(Commands, ATypeThatCannotTakeAUsersValuesIsNotedAndTheRestRun) {
  const Outcome outcome = kernelgate_with(
      {"verify", "--op", "scale", "--input", "x=" + npy("x.npy", {1e6, 1}, "(2,)")});
  EXPECT_THAT(outcome.errors, HasSubstr("1 elements of x are infinite once rounded to f16"));
  const Outcome huge =
      kernelgate_with({"verify", "--op", "scale", "--shape", "3", "--attr", "scale=1e30f"});
  EXPECT_EQ(huge.status, 0);
  EXPECT_THAT(huge.errors, HasSubstr("not checked in i8"));
}

TEST_F(Commands, AttrAlsoSetsAScalarInput) {
  const auto spy = altered_backend([](const Kernel& sound, Context& context, const Call& call) {
    EXPECT_THAT(values_of(call.input("scale")), ::testing::ElementsAre(1024));
    sound(context, call);
  });
  results_of({"verify", "--op", "check_finite_and_unscale", "--backend", "mine", "--shape", "3",
              "--attr", "scale=1024"},
             0, spy);
}

TEST_F(Commands, ResultsNeverOverwriteTensors) {
  const std::string bytes = contents_of(field_case("clip-zero"));
  expect_bad_request({"check", "--json", folder.write("first", bytes), field_case("clip-zero")},
                     "would overwrite");
  EXPECT_EQ(contents_of(folder.path("first")), bytes);
  expect_bad_request({"verify", "--json", npy("x.npy", {1}, "(1,)")}, "would overwrite");
}

TEST_F(Commands, AReplayNoticesThatAUsersTensorHasChanged) {
  const std::string x = "x=" + npy("x.npy", {1, 2}, "(2,)");
  const std::string id =
      results_of({"verify", "--op", "scale", "--input", x}).at("accuracy")[0].at("id");
  EXPECT_EQ(kernelgate_with({"verify", "--case", id, "--input", x}).status, 0);
  expect_bad_request({"verify", "--case", id}, "needs --input x=FILE");
  npy("x.npy", {1, 3}, "(2,)");
  expect_bad_request({"verify", "--case", id, "--input", x}, "not the tensor");
}

TEST_F(Commands, WhatRunWritesCheckPasses) {
  const std::string out = folder.path("it's $here.safetensors");
  ASSERT_EQ(kernelgate_with({"run", field_case("lamb-master-weights"), "--out", out}).status, 0);
  const Json result = results_of({"check", out, "--level", "strict"}).at("accuracy")[0];
  EXPECT_FALSE(result.contains("unchecked"));
  EXPECT_THAT(result.at("replay").get<std::string>(),
              HasSubstr("/it'\\''s $here.safetensors' --level strict"));
}

TEST_F(Commands, CheckReportsAbsentOutputsAndRefusesAFileWithNone) {
  verify::CaseFile contents = verify::read_case_file(operators(), field_case("lamb-zero-weights"));
  contents.outputs.erase("moment1_out");
  write_case_file(contents, folder.path("case"));
  const Outcome partial = kernelgate_with({"check", folder.path("case")});
  EXPECT_EQ(partial.status, 0);
  EXPECT_THAT(partial.out,
              HasSubstr("unchecked in file:" + folder.path("case") + ": moment1_out (absent)\n"));

  contents.outputs["param_out"] = {tensor_of(DType::f32, {0, 0})};
  write_case_file(contents, folder.path("case"));
  const Outcome wrong = kernelgate_with({"check", folder.path("case")});
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.out, HasSubstr("judged from the reference's moment1_out"));

  contents.outputs["moment2_out"] = {tensor_of(DType::f32, {1})};
  write_case_file(contents, folder.path("case"));
  expect_bad_request({"check", folder.path("case")}, "moment2_out must have shape 2");
  contents.outputs.clear();
  write_case_file(contents, folder.path("case"));
  expect_bad_request({"check", folder.path("case")}, "no output that can be checked");
}

TEST_F(Commands, BenchRecordsSamplesBytesThePeerAndCallCosts) {
  const Json results =
      results_of({"bench", "--op", "scale,lamb", "--dtype", "bf16", "--shape", "8x16"});
  ASSERT_EQ(results.at("timing").size(), 2);
  EXPECT_EQ(results.at("timing")[1].at("bytes"), 128 * 4);
  const Json& lamb = results.at("timing")[0];
  EXPECT_EQ(lamb.at("bytes"), 128 * 40);
  EXPECT_GE(lamb.at("samples").size(), 9);
  EXPECT_GT(lamb.at("roofline_fraction").get<double>(), 0);
  EXPECT_GT(lamb.at("peers").at("eigen").get<double>(), 0);
  EXPECT_EQ(lamb.at("emulated"), false);
  EXPECT_EQ(results.at("call_costs").size(), 4);
}

TEST_F(Commands, BenchShowsThatAPeerIsWrongAndRefusesOneOnOtherHardware) {
  const auto idle = altered_backend([](const Kernel&, Context&, const Call&) {});
  const Json results = results_of(
      {"bench", "--peer", "mine", "--op", "scale", "--dtype", "f32", "--shape", "9"}, 0, idle);
  EXPECT_EQ(results.at("timing").at(0).at("peer_levels").at("mine"), "none");
  expect_bad_request({"bench", "--peer", "xpu"}, "xpu cannot be a peer of cpu");
  expect_bad_request({"bench", "--peer", "nobody"}, "unknown backend 'nobody'");
}

TEST_F(Commands, BenchDoesNotTimeAKernelThatIsWrong) {
  const auto idle = altered_backend([](const Kernel&, Context&, const Call&) {});
  const Json results = results_of(
      {"bench", "--backend", "mine", "--op", "scale", "--dtype", "f32", "--shape", "9"}, 1, idle);
  EXPECT_TRUE(results.at("timing").empty());
}

TEST_F(Commands, TheProgressBarIsDrawnOnATerminalAndErased) {
  std::ostringstream out;
  std::ostringstream terminal;
  const std::vector<std::string> words{"kernelgate", "verify", "--case", "scale/f32/2/normal"};
  cli::run_command_line(words, {out, out, &terminal}, {});
  EXPECT_THAT(terminal.str(), ::testing::EndsWith("] 0/1 scale/f32/2/normal\r\033[K"));
  EXPECT_EQ(out.str().find('\r'), std::string::npos);
}

}  // namespace
}  // namespace kernelgate::testing
