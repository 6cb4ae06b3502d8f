// The CPU kernels that look their functions up, or take exponentials without a shift.
#include <gmock/gmock.h>

#include "tests/support/tensors.h"
#include "verify/execute/runner.h"

namespace kernelgate::testing {
namespace {

void expect_strict_on_each_target(const verify::CaseInputs& inputs, const std::string& id) {
  std::vector<verify::BackendUnderTest> backends;
  for (const auto& target : simd_targets()) {
    backends.push_back(verify::under_test(make_cpu_backend(target)));
  }
  for (const reports::Judgement& judgement : run_and_judge(inputs, backends, {})) {
    EXPECT_EQ(judgement.verdict, reports::Verdict::pass) << id << ": " << judgement.limit_used;
  }
}

TEST(Tables, EveryOrdinaryElementMeetsStrict) {
  for (const char* type : {"/f16", "/bf16"}) {
    for (const char* op : {"gelu", "gelu_grad", "swiglu", "swiglu_grad"}) {
      const std::string id = std::string(op) + type + "/65536/normal";
      const verify::CaseInputs inputs = inputs_of(id);
      const Tensor x = inputs.call().input(inputs.schema().inputs.front().name);
      for (std::int64_t bits = 0; bits < x.elements(); ++bits) {
        x.data<std::uint16_t>()[bits] = static_cast<std::uint16_t>(bits);
        if (!(std::abs(reference::read(x, bits)) < 1e4)) reference::write(x, bits, 0.0);
      }
      expect_strict_on_each_target(inputs, id);
    }
  }
}

TEST(Tables, RowsOnBothSidesOfTheExponentialsRangeMeetStrict) {
  constexpr std::int64_t kColumns = 37;
  for (const char* type : {"/f16", "/bf16", "/f32"}) {
    for (const char* op : {"softmax", "cross_entropy", "cross_entropy_grad"}) {
      const std::string id = std::string(op) + type + "/720x37/normal";
      const verify::CaseInputs inputs = inputs_of(id);
      const Tensor x = inputs.call().input(inputs.schema().inputs.front().name);
      for (std::int64_t row = 0; row < x.elements() / kColumns; ++row) {
        const Extended middle = -50 + static_cast<Extended>(row) / 6;
        for (std::int64_t at = row * kColumns; at < (row + 1) * kColumns; ++at) {
          reference::write(x, at, middle + reference::read(x, at) * (row % 3 == 0 ? 1 : 12));
        }
        // The first element makes the guess, and one term underflows.
        if (row % 2 == 0) reference::write(x, row * kColumns, -30.0);
        reference::write(x, row * kColumns + 5, middle - 85);
        if (inputs.tensors.contains("logsumexp"))
          reference::write(inputs.tensors.at("logsumexp").front(), row, middle + 4);
      }
      expect_strict_on_each_target(inputs, id);
    }
  }
}

}  // namespace
}  // namespace kernelgate::testing
