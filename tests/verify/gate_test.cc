#include <gmock/gmock.h>

#include <cstring>

#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "verify/files/case_file.h"

namespace kernelgate::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

const Tensor& first_output(const Call& call) {
  return call.output(call.schema().outputs.front().name);
}

std::int64_t victim_of(const Tensor& y) {
  return 40 % y.elements();
}

struct Fault {
  std::string name;
  void (*spoil)(const Tensor&);
};

const std::vector<Fault> kFaults{
    {"wrong_value",
     [](const Tensor& y) {
       reference::write(y, victim_of(y), 2 * std::abs(reference::read(y, victim_of(y))) + 1);
     }},
    {"all_zeros", [](const Tensor& y) { std::memset(y.data(), 0, y.bytes()); }},
    {"a_nan", [](const Tensor& y) { reference::write(y, victim_of(y), std::nan("")); }},
};

class Faulty : public ::testing::TestWithParam<Fault> {};

TEST_P(Faulty, KernelGivesExitOneForEveryOperator) {
  const auto backend = altered_backend([](const Kernel& sound, Context& context, const Call& call) {
    sound(context, call);
    GetParam().spoil(first_output(call));
  });
  for (const verify::Operator* op : library_operators()) {
    const std::string id = case_near(*op, DType::bf16, {3, 47}).id();
    EXPECT_EQ(kernelgate_with({"verify", "--backend", "mine", "--case", id}, backend).status, 1)
        << id;
    EXPECT_EQ(kernelgate_with({"verify", "--backend", "cpu", "--case", id}, backend).status, 0)
        << id;
  }
}

TEST_P(Faulty, StoredOutputGivesExitOne) {
  const ScratchFolder folder;
  const verify::CaseInputs inputs = inputs_of("layer_norm/f32/3x47/normal");
  const verify::CaseFile contents{inputs, right_outputs(inputs)};
  write_case_file(contents, folder.path("right"));
  GetParam().spoil(contents.outputs.at("y").front());
  write_case_file(contents, folder.path("wrong"));
  EXPECT_EQ(kernelgate_with({"check", folder.path("right")}).status, 0);
  EXPECT_EQ(kernelgate_with({"check", folder.path("right"), folder.path("wrong")}).status, 1);
}

INSTANTIATE_TEST_SUITE_P(Gate, Faulty, ::testing::ValuesIn(kFaults),
                         [](const auto& test) { return test.param.name; });

TEST(Gate, AnyOneUnwrittenOutputGivesExitOne) {
  for (const verify::Operator* op : library_operators()) {
    const std::string id = case_near(*op, DType::f16, {3, 47}).id();
    for (const auto& entry : inputs_of(id).make_outputs()) {
      const auto backend =
          altered_backend([&entry](const Kernel& sound, Context& context, const Call& call) {
            Tensor elsewhere = entry.second.front();
            sound(context, Call(call).set_output(entry.first, elsewhere));
          });
      EXPECT_EQ(kernelgate_with({"verify", "--backend", "mine", "--case", id}, backend).status, 1)
          << id << " " << entry.first;
    }
  }
}

TEST(Gate, AFailureShowsTheWorstElementAndItsReplayRepeatsIt) {
  const auto backend = altered_backend([](const Kernel& sound, Context& context, const Call& call) {
    sound(context, call);
    first_output(call).data<std::uint32_t>()[3] += 30;
    first_output(call).data<std::uint32_t>()[12] += 1000;
  });
  const Outcome first = kernelgate_with(
      {"verify", "--backend", "mine", "--case", "scale/f32/3x5/normal", "--seed", "9"}, backend);
  EXPECT_THAT(
      first.out,
      ContainsRegex(
          "y\\[2, 2\\] is -?[0-9.]+, expected -?[0-9.]+\n"
          "  the error is [0-9.e-]+, [0-9.e+]+ times the limit of [0-9.e-]+; wrong elements: 2\n"));
  std::istringstream line(first.out.substr(first.out.find("replay: kernelgate") + 19));
  std::vector<std::string> words;
  for (std::string word; line.peek() != '\n' && line >> word;) {
    words.push_back(word);
  }
  EXPECT_EQ(kernelgate_with(words, backend).out, first.out);
}

TEST(Gate, AKernelThatThrowsIsACrashAndTheRunGoesOn) {
  const auto backend = altered_backend(
      [](const Kernel&, Context&, const Call&) { throw std::runtime_error("broken"); });
  const Outcome outcome = kernelgate_with(
      {"verify", "--case", "scale/f32/5/normal", "--backend", "cpu,mine,eigen"}, backend);
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("broken"));
  EXPECT_THAT(outcome.out, HasSubstr("2 pass, 1 crash"));
}

TEST(Gate, UnsupportedAndUnavailableAreNotPasses) {
  struct Absent : Backend {
    using Backend::Backend;
    std::string unavailable_reason() const override { return "no such device"; }
  };
  const std::vector<std::string> named{"verify", "--case", "scale/f32/5/normal", "--backend",
                                       "mine"};
  const Outcome empty = kernelgate_with(named, std::make_shared<Backend>(Backend::Traits{"mine"}));
  EXPECT_EQ(empty.status, 2);
  EXPECT_THAT(empty.out, HasSubstr("1 unsupported"));

  const auto absent = std::make_shared<Absent>(Backend::Traits{"mine"});
  EXPECT_EQ(kernelgate_with(named, absent).status, 2);
  EXPECT_THAT(kernelgate_with({"list"}, absent).out, HasSubstr("unavailable: no such device"));
  EXPECT_THAT(kernelgate_with({"verify", "--case", "scale/f32/5/normal"}, absent).out,
              ContainsRegex("[0-9] pass, [1-3] unavailable"));
}

// The hard data must be hard: textbook f32 code that is fine on normal data has to fail on it.

int status_of(void (*kernel)(const Call&), const std::string& id, const std::string& level) {
  const auto backend =
      altered_backend([=](const Kernel&, Context&, const Call& call) { kernel(call); });
  return kernelgate_with({"verify", "--backend", "mine", "--case", id, "--level", level}, backend)
      .status;
}

void sum_in_order(const Call& call) {
  const std::span<const float> x = call.input("x").values<const float>();
  const std::span<float> y = call.output("y").values<float>();
  std::ranges::fill(y, 0);
  for (std::size_t index = 0; index < x.size(); ++index) {
    y[index % y.size()] += x[index];
  }
}

TEST(HardData, ASumInOrderMeetsOnlyStandard) {
  EXPECT_EQ(status_of(sum_in_order, "column_sum/f32/64x3/normal", "strict"), 0);
  EXPECT_EQ(status_of(sum_in_order, "column_sum/f32/64x3/large_first", "strict"), 1);
  EXPECT_EQ(status_of(sum_in_order, "column_sum/f32/4096x3/large_first", "standard"), 0);
  EXPECT_EQ(status_of(sum_in_order, "column_sum/f32/65537x3/large_first", "standard"), 0);
}

template <bool kOnePass>
void textbook_layer_norm(const Call& call) {
  const std::span<const float> x = call.input("x").values<const float>();
  const auto average = [&](auto term) {
    float sum = 0;
    for (const float value : x) {
      sum += term(value);
    }
    return sum / static_cast<float>(x.size());
  };
  const float mean = average([](float value) { return value; });
  const float variance =
      kOnePass ? average([](float value) { return value * value; }) - mean * mean
               : average([=](float value) { return (value - mean) * (value - mean); });
  const float deviation = std::sqrt(variance + static_cast<float>(call.real("epsilon")));
  std::ranges::transform(x, call.output("y").data<float>(),
                         [=](float value) { return (value - mean) / deviation; });
  *call.output("mean").data<float>() = mean;
  *call.output("variance").data<float>() = variance;
}

TEST(HardData, AHugeMeanTellsTheVarianceFormulasApart) {
  const auto id = [](const std::string& data) {
    return "layer_norm/f32/1x19/" + data + "/no_bias/no_scale";
  };
  EXPECT_EQ(status_of(textbook_layer_norm<true>, id("normal"), "strict"), 0);
  EXPECT_EQ(status_of(textbook_layer_norm<true>, id("huge_mean"), "standard"), 1);
  EXPECT_EQ(status_of(textbook_layer_norm<false>, id("huge_mean"), "standard"), 0);
  EXPECT_EQ(status_of(textbook_layer_norm<false>, id("huge_mean"), "strict"), 1);
  EXPECT_EQ(status_of(textbook_layer_norm<false>, id("one_ulp"), "strict"), 1);
  EXPECT_EQ(status_of(textbook_layer_norm<false>, id("squares_overflow"), "strict"), 1);
}

TEST(HardData, ANanIsAdvisoryOnlyWhereAVarianceOfZeroPassesAndThereIsNoEpsilon) {
  const auto backend = altered_backend([](const Kernel& sound, Context& context, const Call& call) {
    sound(context, call);
    reference::write(call.output("y"), 0, std::nan(""));
  });
  for (const auto& [rest_of_id, verdict] :
       std::map<std::string, std::string>{{"one_ulp/epsilon=0", "1 advisory"},
                                          {"one_ulp", "1 fail"},
                                          {"offset/epsilon=0", "1 fail"}}) {
    EXPECT_THAT(kernelgate_with({"verify", "--backend", "mine", "--failures", "", "--case",
                                 "layer_norm/f64/2x5120/" + rest_of_id},
                                backend)
                    .out,
                HasSubstr("Accuracy: " + verdict));
  }
}

}  // namespace
}  // namespace kernelgate::testing
