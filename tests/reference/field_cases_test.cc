#include <gmock/gmock.h>

#include "tests/support/program.h"
#include "tests/support/tensors.h"
#include "verify/files/case_file.h"

namespace kernelgate::testing {
namespace {

class FieldCase : public ::testing::TestWithParam<std::string> {};

TEST_P(FieldCase, TheReferenceGivesTheStoredValuesExactly) {
  const ScratchFolder folder;
  const std::string written = folder.path("out.safetensors");
  ASSERT_EQ(
      kernelgate_with({"run", field_case(GetParam()), "--backend", "reference", "--out", written})
          .status,
      0);
  const verify::Tensors stored =
      verify::read_case_file(operators(), field_case(GetParam())).outputs;
  const verify::Tensors ours = verify::read_case_file(operators(), written).outputs;
  ASSERT_EQ(ours.size(), stored.size());
  for (const auto& [name, list] : stored) {
    EXPECT_EQ(ours.at(name).front().type(), list.front().type()) << name;
    EXPECT_EQ(values_of(ours.at(name).front()), values_of(list.front())) << name;
  }
}

TEST_P(FieldCase, TheCpuKernelsPassOnEveryTarget) {
  for (const std::string& target : simd_targets()) {
    const Outcome outcome =
        kernelgate_with({"verify", field_case(GetParam()), "--backend", "cpu", "--simd", target});
    EXPECT_THAT(outcome.out, ::testing::EndsWith("Accuracy: 1 pass\n")) << target;
  }
}

INSTANTIATE_TEST_SUITE_P(Reference, FieldCase, ::testing::ValuesIn(field_case_names()),
                         [](const auto& test) { return test_name(test.param); });

}  // namespace
}  // namespace kernelgate::testing
