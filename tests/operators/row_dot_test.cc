// An operator that the product does not have, added in this one file. With kWorkerFlag, this
// program is its own worker. tests/plugins/row_dot.c has a kernel for it.
#include <gmock/gmock.h>

#include <sstream>

#include "kernelgate/error.h"
#include "reference/graph/builder.h"
#include "reports/model/result_file.h"
#include "reports/model/shards.h"
#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "verify/files/case_file.h"
#include "verify/sweep/define.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::testing {
namespace {

using reference::Value;
using ::testing::HasSubstr;

/// y[m] = gain · Σ x[m, k] · table[rows[m], k].
void row_dot(reference::GraphBuilder& graph) {
  const std::int64_t count = graph.rows();
  const std::int64_t width = graph.width();
  const Value columns = Value::of("permute", {graph.shaped("table")}, {1, 0});
  const Value chosen = Value::of("gather", {columns, expand(graph.flat("rows"), {width, count})});
  const Value terms = graph.by_rows("x") * Value::of("permute", {chosen}, {1, 0});
  graph.expect("y", graph.attribute("gain") * sum(terms));
}

verify::Signature row_dot_signature() {
  return {.name = "row_dot",
          .dimensions = {{.name = "M", .least = 0}, {.name = "K", .multiple_of = 2}, {"V"}},
          .inputs = {{"x", {"M", "K"}},
                     {"table", {"V", "K"}},
                     {"rows", {"M"}, DType::i64, {{"0", "V"}}}},
          .outputs = {{"y", {"M"}}},
          .attributes = {{"gain", {"0.75"}}}};
}

const verify::Operators& with_row_dot() {
  static const verify::Operators all = [] {
    verify::Operators operators = verify::builtin_operators();
    operators.add(verify::define_operator(
        row_dot_signature(), reference::staged_reference({{row_dot}}),
        [](const verify::Sizes& sizes) { return 1.0 * sizes.at("M") * sizes.at("K"); }));
    return operators;
  }();
  return all;
}

class RowDot : public ::testing::Test {
 protected:
  static Outcome kernelgate(std::vector<std::string> words) {
    words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe"));
    return run_program(words);
  }

  /// `backend` is `sound`, or `faulty`, which drops what follows the last 16 columns of a row.
  reports::Results results_of(const std::string& backend, std::vector<std::string> words,
                              int status) {
    setenv("ROW_DOT", backend.c_str(), 1);
    last_file = folder.path(std::to_string(++files) + ".json");
    if (words.front() == "verify") words.insert(words.end(), {"--failures", folder.path("saved")});
    words.insert(words.end(), {"--plugin", plugin("row_dot"), "--json", last_file});
    const Outcome outcome = kernelgate(words);
    EXPECT_EQ(outcome.status, status) << outcome.out << outcome.errors;
    return reports::read_result_file(last_file);
  }

  static verify::CaseInputs inputs(const std::string& id) {
    return make_case_inputs(verify::parse_case(with_row_dot(), id), 0);
  }

  ScratchFolder folder;
  std::string last_file;
  int files = 0;
};

TEST_F(RowDot, IsListedWithItsDimensionsAndNoKernelOfOurs) {
  EXPECT_THAT(kernelgate({"list", "--op", "row_dot", "--arguments"}).out,
              HasSubstr("dimensions: M, K (a multiple of 2), V\n"));
  EXPECT_THAT(kernelgate({"list", "--op", "row_dot", "--backend", "cpu"}).out,
              ::testing::ContainsRegex("row_dot +-\n"));
  EXPECT_EQ(
      kernelgate({"verify", "--op", "row_dot", "--backend", "cpu", "--profile", "smoke"}).status,
      2);
}

TEST_F(RowDot, ASoundKernelPassesASweepOverEachDimension) {
  std::array<std::set<std::int64_t>, 3> sizes;
  for (const reports::AccuracyResult& result :
       results_of("sound", {"verify", "--dtype", "f32"}, 0).accuracy) {
    // A derived limit says nothing on data such as subnormals, which may be flushed.
    if (result.judgement.skipped && !result.subject.id.ends_with("/normal")) continue;
    EXPECT_EQ(result.judgement.verdict, reports::Verdict::pass) << result.subject.id;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      sizes[axis].insert(result.subject.shape.at(axis));
    }
  }
  EXPECT_THAT(sizes[0], ::testing::IsSupersetOf({0, 1, 63, 64, 65, 65537}));
  EXPECT_THAT(sizes[1], ::testing::IsSupersetOf({2, 64, 66, 65538}));
  EXPECT_THAT(sizes[2], ::testing::IsSupersetOf({1, 63, 64, 65, 65537}));
  EXPECT_TRUE(std::ranges::all_of(sizes[1], [](std::int64_t size) { return size % 2 == 0; }));
}

TEST_F(RowDot, AFaultIsShrunkWithinTheConstraintsAndSaved) {
  const reports::Results results =
      results_of("faulty", {"verify", "--dtype", "f32", "--shape", "9x70x11"}, 1);
  ASSERT_EQ(results.failures.size(), 1);
  const reports::FailureGroup& group = results.failures.front();
  EXPECT_EQ(group.example.subject.id, "row_dot/f32/1x18x1/normal");
  EXPECT_EQ(kernelgate({"check", group.case_file}).status, 1);
  EXPECT_EQ(results_of("sound", {"verify", group.case_file}, 0).accuracy.at(0).subject.shape,
            group.example.subject.shape);
}

TEST_F(RowDot, ShardsShareTheCasesByTheirStatedCost) {
  const auto ids_of = [](const reports::Results& results) {
    std::multiset<std::string> ids;
    for (const reports::AccuracyResult& result : results.accuracy) {
      ids.insert(result.subject.id);
    }
    return ids;
  };
  // The first has the largest shape, and the least work. The second costs more than the rest.
  const std::vector<std::string> words{"verify",    "--dtype", "f32",        "--profile",
                                       "smoke",     "--shape", "64x2x99999", "--shape",
                                       "500x500x1", "--shape", "3x4x5"};
  std::vector<std::string> shards;
  for (const char* shard : {"1/2", "2/2"}) {
    std::vector own = words;
    own.insert(own.end(), {"--shard", shard});
    results_of("sound", own, 0);
    shards.push_back(last_file);
  }
  EXPECT_THAT(ids_of(reports::read_result_file(shards[0])),
              ::testing::ElementsAre("row_dot/f32/500x500x1/normal"));
  EXPECT_EQ(ids_of(reports::read_merged(shards)), ids_of(results_of("sound", words, 0)));
}

TEST_F(RowDot, IsTimedWithTheBytesOfItsTensors) {
  const reports::Results results =
      results_of("sound", {"bench", "--dtype", "f32", "--shape", "64x32x10"}, 0);
  ASSERT_EQ(results.timing.size(), 1);
  EXPECT_EQ(results.timing.front().bytes, 4 * (64 * 32 + 10 * 32 + 64) + 8 * 64);
  EXPECT_GT(results.timing.front().roofline_fraction, 0);
}

TEST_F(RowDot, AUsersTensorFixesItsOwnDimensions) {
  const std::string table = folder.write(
      "table.npy", npy_file("{'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }",
                            bytes_of(inputs("row_dot/f32/1x4x3/normal").tensors.at("table")[0])));
  const reports::Results results =
      results_of("sound", {"verify", "--dtype", "f32", "--input", "table=" + table}, 0);
  EXPECT_THAT(results.accuracy.at(0).subject.shape, ::testing::ElementsAre(::testing::Gt(1), 4, 3));
  EXPECT_THAT(
      kernelgate({"verify", "--op", "row_dot", "--input", "table=" + table, "--shape", "2x6x3"})
          .errors,
      HasSubstr("would make it 2x4x3"));
}

TEST_F(RowDot, ShapesTypesAndIndicesThatBreakTheSignatureAreRefused) {
  const auto refusal = [this](const std::string& input, const Tensor& tensor) {
    verify::CaseInputs changed = inputs("row_dot/f32/2x4x3/normal");
    changed.tensors[input] = {tensor};
    verify::write_case_file({changed}, folder.path("case"));
    return kernelgate({"verify", folder.path("case")}).errors;
  };
  EXPECT_THAT(refusal("rows", tensor_of(DType::i64, {0, 3})),
              HasSubstr("rows has 3 at element 1, outside its range [0, 3)"));
  EXPECT_THAT(refusal("rows", tensor_of(DType::i32, {0, 1})), HasSubstr("must be i64, not i32"));
  EXPECT_THAT(refusal("table", tensor_of(DType::f32, {1, 2}, {1, 2})),
              HasSubstr("table must have shape 1x4, not 1x2"));
  EXPECT_THAT(refusal("table", tensor_of(DType::f32, {1, 2})), HasSubstr("must be [V, K]"));
  EXPECT_THAT(kernelgate({"verify", "--case", "row_dot/f32/2x5x3/normal"}).errors,
              HasSubstr("K must be a multiple of 2, not 5"));
  EXPECT_THAT(kernelgate({"verify", "--op", "row_dot", "--shape", "2x4"}).errors,
              HasSubstr("shape 2x4 does not give the sizes of M, K"));
}

TEST(Signature, ThatDoesNotHoldTogetherIsRefused) {
  const auto refuses = [](const auto& change, const std::string& why) {
    verify::Signature signature = row_dot_signature();
    change(signature);
    EXPECT_THAT([&] { verify::define_operator(signature, {}); },
                ::testing::ThrowsMessage<Error>(HasSubstr(why)));
  };
  refuses([](auto& signature) { signature.outputs[0].axes = {"N"}; },
          "y needs one dimension called N");
  refuses([](auto& signature) { signature.dimensions.push_back({"N"}); },
          "no input has dimension N");
  refuses([](auto& signature) { signature.outputs[0].name = "x"; }, "two arguments are called x");
  refuses([](auto& signature) { signature.inputs[0].dtype = DType::i64; },
          "first input of the storage type");
}

}  // namespace
}  // namespace kernelgate::testing

int main(int argc, char** argv) {
  if (argc > 1 && !std::string_view(argv[1]).starts_with("--gtest")) {
    return kernelgate::cli::run_program(argc, argv, kernelgate::testing::with_row_dot());
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
