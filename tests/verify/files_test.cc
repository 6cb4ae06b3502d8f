#include <gmock/gmock.h>

#include <rapidcheck.h>

#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "text/text.h"
#include "verify/files/case_file.h"
#include "verify/files/safetensors.h"
#include "verify/files/tensor_file.h"
#include "verify/sweep/selection.h"

namespace kernelgate::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using verify::read_tensor;

std::string header(const std::string& type, const std::string& shape,
                   const std::string& fortran = "False") {
  return "{'descr': '" + type + "', 'fortran_order': " + fortran + ", 'shape': " + shape + ", }";
}

std::string entry(const std::string& name, const std::string& type, const std::string& shape,
                  const std::string& range) {
  return '"' + name + R"(":{"dtype":")" + type + R"(","shape":)" + shape + R"(,"data_offsets":)" +
         range + "}";
}

class Files : public ::testing::Test {
 protected:
  Tensor read(const std::string& bytes, const std::string& tensor = {}) const {
    return read_tensor(folder.write("input", bytes) + tensor);
  }
  void expect_refused(const std::string& bytes, const std::string& cause,
                      const std::string& tensor = {}) const {
    EXPECT_THAT([&] { read(bytes, tensor); },
                ThrowsMessage<Error>(AllOf(HasSubstr(folder.path("input")), HasSubstr(cause))));
  }

  ScratchFolder folder;
};

TEST_F(Files, NpyInFortranOrderAndBigEndianReadsLikeTheCleanOne) {
  const Tensor clean =
      read(npy_file(header("<i2", "(2, 3)"), {1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 1}));
  EXPECT_THAT(values_of(clean), ElementsAre(1, 2, 3, 4, 5, 262));
  const Tensor other =
      read(npy_file(header(">i2", "(2, 3)", "True"), {0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 6}));
  EXPECT_EQ(other.type(), clean.type());
  EXPECT_EQ(values_of(other), values_of(clean));
}

TEST_F(Files, NpyOfRankThreeZeroAndVersionTwoReads) {
  EXPECT_THAT(
      values_of(read(npy_file(header("|u1", "(2, 2, 2)", "True"), {0, 4, 2, 6, 1, 5, 3, 7}))),
      ElementsAre(0, 1, 2, 3, 4, 5, 6, 7));
  std::string scalar = npy_file(header(">f4", "()"), {0x3F, '\xC0', 0, 0});
  scalar[6] = 2;
  scalar.insert(10, 2, '\0');
  EXPECT_THAT(values_of(read(scalar)), ElementsAre(1.5));
}

TEST_F(Files, ABadNpyIsRefusedWithItsCause) {
  expect_refused(npy_file(header("<f4", "(3,)"), "12345678"), "cut off");
  expect_refused(npy_file(header("<f4", "(100000, 100000, 1000)"), ""), "cut off");
  expect_refused(npy_file(header("<c8", "(1,)"), "12345678"), "'<c8'");
  expect_refused(npy_file(header("<V2", "(1,)"), "12"), "bfloat16");
  expect_refused(npy_file("{'descr': [('a', '<f4')], 'shape': (1,)}", "1234"), "structured");
  expect_refused(npy_file(header("<f4", "(1,1,1,1,1,1,1,1,1,1,1,1,1)"), "1234"), "rank 13");
  expect_refused(npy_file(std::string(20000, ' '), ""), "over the limit");
  expect_refused(npy_file(header("<f4", "(1,)"), "1234"), "unnamed", ":x");
}

TEST_F(Files, ATensorIsFoundByANameThatHoldsAColon) {
  const std::string bytes = safetensors_file("{" + entry("a:0", "U8", "[1]", "[0,1]") + "," +
                                                 entry("odd", "F6_E2M3", "[1]", "[1,2]") + "}",
                                             "\7");
  const std::string path = folder.write("my:file", bytes + "\1");
  EXPECT_THAT(values_of(read_tensor(path + ":a:0")), ElementsAre(7));
  EXPECT_THAT([&] { read_tensor(path + ":odd"); }, ThrowsMessage<Error>(HasSubstr("F6_E2M3")));
  EXPECT_THAT([&] { read_tensor(path); }, ThrowsMessage<Error>(HasSubstr("name a tensor")));
}

TEST_F(Files, AShardedCheckpointIsReadThroughItsIndex) {
  folder.write("part-2.safetensors",
               safetensors_file("{" + entry("w", "I8", "[2]", "[0,2]") + "}", {3, 4}));
  folder.write("part-3.bin", "PK\x03\x04 and so on");
  const std::string index = folder.write(
      "model.safetensors.index.json",
      "\xEF\xBB\xBF{\r\n"
      R"("weight_map": {"v": "part-1.safetensors", "w": "part-2.safetensors", "z": "part-3.bin"}})");
  EXPECT_THAT(values_of(read_tensor(index + ":w")), ElementsAre(3, 4));
  EXPECT_TRUE(verify::holds_tensors(index));
  for (const auto& [source, cause] : std::map<std::string, std::string>{
           {index, "name a tensor, as FILE:TENSOR; the file holds v, w, z"},
           {index + ":v", "part-1.safetensors: No such file"},
           {index + ":z", "part-3.bin: this is a zip archive, such as .npz"},
           {folder.write("config.json", "{}") + ":w", "not a checkpoint's index"}}) {
    EXPECT_THAT([&own = source] { read_tensor(own); }, ThrowsMessage<Error>(HasSubstr(cause)));
  }
}

TEST_F(Files, ABadSafetensorsFileIsRefusedWithItsCause) {
  const auto with = [](const std::string& shape, const std::string& range) {
    return safetensors_file("{" + entry("weight", "F32", shape, range) + "}", "1234");
  };
  expect_refused(with("[1]", "[0,4]"), "no tensor 'wieght'; the file holds weight", ":wieght");
  expect_refused(with("[2]", "[0,8]"), "cut off");
  expect_refused(with("[2]", "[0,4]"), "takes 8");
  expect_refused(with("[-1]", "[0,4]"), "list of counts");
  expect_refused(with("[1]", "[4,0]"), "not a range");
  expect_refused(safetensors_file("{\"a\":", ""), "not that of a safetensors file");
  expect_refused(std::string(8, '\x7F') + "{", "over the limit");
  expect_refused("1.0,2.0,3.0\n", "not a safetensors file");
  expect_refused("PK\x03\x04 and so on", "zip");
  expect_refused("version https://git-lfs.github.com/spec/v1\n", "Git LFS");
  expect_refused("", "empty");
  EXPECT_THAT([&] { read_tensor(folder.path("absent:x")); },
              ThrowsMessage<Error>(HasSubstr("No such file")));
}

TEST_F(Files, ACaseFileWithAnUnknownOrMissingPartIsRefused) {
  const Tensor one = tensor_of(DType::f32, {1});
  const auto reading = [&](const verify::Metadata& metadata,
                           const std::map<std::string, Tensor>& tensors) {
    verify::write_safetensors(folder.path("case"), metadata, tensors);
    return [this] { verify::read_case_file(operators(), folder.path("case")); };
  };
  EXPECT_NO_THROW(reading({{"op", "scale"}, {"format", "pt"}}, {{"x", one}})());
  EXPECT_THAT(reading({}, {{"x", one}}), ThrowsMessage<Error>(HasSubstr("no 'op'")));
  EXPECT_THAT(reading({{"op", "scale"}, {"bais", "1"}}, {{"x", one}}),
              ThrowsMessage<Error>(HasSubstr("bais is not")));
  EXPECT_THAT(reading({{"op", "scale"}}, {{"y", one}}),
              ThrowsMessage<Error>(HasSubstr("x is required")));
  EXPECT_THAT(
      reading({{"op", "check_finite_and_unscale"}}, {{"xs.0", one}, {"xs.2", one}, {"scale", one}}),
      ThrowsMessage<Error>(HasSubstr("xs.2 is not")));
}

TEST_F(Files, AnyCaseSurvivesBeingWrittenAndRead) {
  std::vector<verify::Case> cases;
  for (const auto& group :
       select_cases(operators(),
                    verify::Selection{.operators = operators_of_a_matrix(), .shapes = {{2, 3}}})) {
    cases.insert(cases.end(), group.cases.begin(), group.cases.end());
  }
  EXPECT_TRUE(rc::check([&] {
    const verify::CaseInputs inputs = inputs_of(
        cases[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, cases.size()))].id());
    const verify::CaseFile written{inputs, right_outputs(inputs)};
    write_case_file(written, folder.path("case"));
    const verify::CaseFile back = verify::read_case_file(operators(), folder.path("case"));
    RC_ASSERT(bytes_of(back.inputs.tensors) == bytes_of(inputs.tensors));
    RC_ASSERT(bytes_of(back.outputs) == bytes_of(written.outputs));
    RC_ASSERT(back.inputs.switches() == inputs.switches());
    for (const auto& [name, value] : inputs.attributes) {
      RC_ASSERT(back.inputs.attributes.at(name).as<Extended>() == value.as<Extended>());
    }
  }));
}

TEST_F(Files, AnyNpyReadsTheSameInEitherByteOrderAndMemoryOrder) {
  EXPECT_TRUE(rc::check([&](bool big_endian, bool fortran) {
    const int rows = *rc::gen::inRange(0, 9);
    const int columns = *rc::gen::inRange(0, 9);
    const int size = *rc::gen::element(2, 4, 8);
    const auto clean =
        *rc::gen::container<std::string>(rows * columns * size, rc::gen::arbitrary<char>());
    std::string stored;
    for (int at = 0; at < rows * columns; ++at) {
      std::string element =
          clean.substr((fortran ? at % rows * columns + at / rows : at) * size, size);
      if (big_endian) std::ranges::reverse(element);
      stored += element;
    }
    const std::string type = (big_endian ? ">f" : "<f") + std::to_string(size);
    const std::string shape = "(" + std::to_string(rows) + ", " + std::to_string(columns) + ")";
    const Tensor tensor = read(npy_file(header(type, shape, fortran ? "True" : "False"), stored));
    RC_ASSERT(tensor.shape() == Shape({rows, columns}));
    RC_ASSERT(bytes_of(tensor) == clean);
  }));
}

TEST(Shapes, AnyShapeIsReadBackFromEachSpelling) {
  EXPECT_TRUE(rc::check([] {
    const auto extents = *rc::gen::container<std::vector<std::int64_t>>(
        *rc::gen::inRange(1, 9), rc::gen::inRange<std::int64_t>(0, 128));
    const Shape shape(extents);
    const std::string tuple = listed(extents, [](std::int64_t one) { return std::to_string(one); });
    for (const std::string& text :
         {to_string(shape), tuple, "(" + tuple + ",)", "[" + tuple + "]"}) {
      RC_ASSERT(parse_shape(text) == shape);
    }
  }));
}

TEST(Shapes, TextWithAStrayCharacterIsRefused) {
  EXPECT_TRUE(rc::check([] {
    std::string text = "12x345x6";
    text.insert(*rc::gen::inRange(0, 9), 1, *rc::gen::elementOf(std::string("+.e;*a_")));
    RC_ASSERT_THROWS_AS(parse_shape(text), Error);
  }));
}

TEST_F(Files, EveryCutOfAFileIsRefused) {
  for (const std::string& whole : {contents_of(field_case("scale-large-factor")),
                                   npy_file(header("<f4", "(2,)"), "12345678")}) {
    for (std::size_t length = 0; length < whole.size(); ++length) {
      EXPECT_THROW(read(whole.substr(0, length), whole[1] == 'N' ? "" : ":x"), Error) << length;
    }
  }
}

TEST_F(Files, ADamagedFileGivesAVerdictOrAMessage) {
  const std::string whole = contents_of(field_case("lamb-master-weights"));
  EXPECT_TRUE(rc::check([&](char byte) {
    std::string damaged = whole;
    damaged[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, whole.size()))] = byte;
    const Outcome outcome = kernelgate_with({"check", folder.write("case", damaged)});
    RC_ASSERT((outcome.status == 2 ? outcome.errors : outcome.out)
                  .find(outcome.status == 2 ? folder.path("case") : "Accuracy:") !=
              std::string::npos);
  }));
}

}  // namespace
}  // namespace kernelgate::testing
