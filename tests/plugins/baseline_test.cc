#include "kernelgate/error.h"
#include "reference/numbers/formats.h"
#include "reports/model/result_file.h"
#include "tests/support/plugin_test.h"
#include "tests/support/results.h"

namespace kernelgate::testing {
namespace {

using ::testing::HasSubstr;
using Bug = std::function<void(const Call&)>;

void negate_from(const Tensor& output, std::int64_t first) {
  for (std::int64_t index = first; index < output.elements(); ++index) {
    reference::write(output, index, -reference::read(output, index));
  }
}

const Bug kNanInVariance = [](const Call& call) {
  reference::write(call.output("variance"), 0, std::nan(""));
};
const Bug kLastOfYNegated = [](const Call& call) {
  negate_from(call.output("y"), call.output("y").elements() - 1);
};
const Bug kAllOfYNegated = [](const Call& call) { negate_from(call.output("y"), 0); };

class Baseline : public PluginTest {
 protected:
  Outcome verify(const std::vector<Bug>& bugs, std::vector<std::string> flags) const {
    flags.insert(flags.begin(), {"verify", "--backend", "mine", "--op", "layer_norm", "--dtype",
                                 "f32", "--failures", ""});
    return kernelgate_with(
        flags, altered_backend([&](const Kernel& sound, Context& context, const Call& call) {
          sound(context, call);
          for (const Bug& bug : bugs) {
            bug(call);
          }
        }));
  }

  void record(const std::vector<Bug>& bugs, const std::string& profile = "smoke") const {
    verify(bugs, {"--shape", "9x40", "--profile", profile, "--json", file});
  }
  Outcome gate(const std::vector<Bug>& bugs, const std::string& profile = "smoke") const {
    return verify(bugs, {"--shape", "9x40", "--profile", profile, "--baseline", file});
  }

  /// Leaves in the file only what the release would have written.
  void age() const {
    reports::Results old = reports::read_result_file(file);
    old.origin().edition = 1;
    std::erase_if(old.accuracy, [](const auto& one) { return one.subject.edition > 1; });
    for (reports::AccuracyResult& result : old.accuracy) {
      result.judgement.wrong_outputs.clear();
    }
    save(folder, "baseline.json", old);
  }

  std::string file = folder.path("baseline.json");
};

TEST_F(Baseline, ExcusesNoOtherOutputOrExtentWhetherNewOrOld) {
  for (const Bug& known : {kNanInVariance, kLastOfYNegated}) {
    record({known});
    for (const bool is_old : {false, true}) {
      if (is_old) age();
      EXPECT_EQ(gate({known}).status, 0) << is_old;
      EXPECT_EQ(gate({known, kAllOfYNegated}).status, 1) << is_old;
    }
  }
}

TEST_F(Baseline, ANanDoesNotExcuseOneWrongNumber) {
  record({kNanInVariance});
  EXPECT_EQ(gate({kNanInVariance, kLastOfYNegated}).status, 1);
  EXPECT_EQ(gate({[](const Call& call) { negate_from(call.output("variance"), 8); }}).status, 1);
}

TEST_F(Baseline, AChangedInputDoesNotExcuseWrongValuesOrAnotherInput) {
  const auto changing = [](const char* name) -> Bug {
    return [name](const Call& call) { negate_from(call.input(name), 0); };
  };
  record({changing("scale")});
  EXPECT_EQ(gate({changing("scale")}).status, 0);
  EXPECT_EQ(gate({changing("scale"), kLastOfYNegated}).status, 1);
  EXPECT_EQ(gate({changing("bias")}).status, 1);
}

TEST_F(Baseline, AnErrorStatusDoesNotExcuseASignal) {
  const std::vector<std::string> words{"verify", "--case", "scale/f32/5/normal", "--baseline",
                                       file};
  folder.write("baseline.json", run("error", {words.begin(), words.end() - 2}).results.dump());
  EXPECT_EQ(run("error", words).status, 0);
  EXPECT_EQ(run("segfault", words).status, 1);
}

TEST_F(Baseline, ACaseThatPassedMayNotBeDeclined) {
  record({}, "quick");
  const Outcome declining = gate({[](const Call& call) {
                                   if (!call.has_input("bias")) throw UnsupportedError("no");
                                 }},
                                 "quick");
  EXPECT_EQ(declining.status, 1);
  EXPECT_THAT(declining.out, HasSubstr("vanished: "));
  // To ask for less is the user's choice.
  EXPECT_EQ(gate({}).status, 0);
}

TEST_F(Baseline, AnOperatorThatThePluginNoLongerOffersHasVanished) {
  reports::Results earlier = a_run();
  earlier.accuracy = {
      {{"column_sum/f32/3x40/normal", "column_sum", "mine", "f32", {3, 40}}, "standard"}};
  save(folder, "baseline.json", earlier);
  const Run lost = run("", {"verify", "--profile", "smoke", "--baseline", file});
  EXPECT_EQ(lost.status, 1);
  EXPECT_THAT(lost.out, HasSubstr("vanished: column_sum/f32/3x40/normal on mine"));
}

TEST_F(Baseline, AnOldOneReportsTheFailuresOfGainedCasesAndPasses) {
  const Bug on_small_data = [](const Call& call) {
    const auto variance = reference::read<double>(call.output("variance"), 0);
    if (variance > 1e-6 && variance < 1e-5) negate_from(call.output("y"), 0);
  };
  record({}, "quick");
  EXPECT_EQ(gate({on_small_data}, "quick").status, 1);
  age();
  const Outcome excused = gate({on_small_data}, "quick");
  EXPECT_EQ(excused.status, 0);
  EXPECT_THAT(excused.out, HasSubstr("it fails, but is newer than the baseline: y["));
}

TEST_F(Baseline, ShrinkingDoesNotSlideFromANewFaultIntoAKnownOne) {
  const auto where = [](bool (*test)(std::int64_t)) -> Bug {
    return [test](const Call& call) {
      if (test(call.input("x").elements())) kAllOfYNegated(call);
    };
  };
  const Bug known = where([](std::int64_t elements) { return elements < 100; });
  const Bug added = where([](std::int64_t elements) { return elements > 1000; });
  const auto on_two_shapes = [&](const std::vector<Bug>& bugs, const char* flag) {
    return verify(bugs, {"--profile", "smoke", "--shape", "2x9", "--shape", "9x400", flag, file});
  };
  on_two_shapes({known}, "--json");
  EXPECT_THAT(on_two_shapes({known, added}, "--baseline").out,
              HasSubstr("fail: layer_norm/f32/9x400/"));
}

TEST(Vanishing, IsNotSaidOfASeededCaseOrOfOneThatWasSkippedForTime) {
  reports::Results base = a_run();
  base.accuracy = {a_result(1), a_result(2), a_result(3)};
  base.accuracy[1].subject.is_seeded = true;
  reports::Results head = a_run();
  head.accuracy = {a_result(1), a_result(3, reports::Verdict::unavailable)};
  head.accuracy[1].judgement.skip(reports::Verdict::unavailable, "it had timed out");
  const ScratchFolder folder;
  const auto status = [&] {
    return kernelgate_with({"compare", save(folder, "base", base), save(folder, "head", head)})
        .status;
  };
  EXPECT_EQ(status(), 0);
  base.accuracy[1].subject.is_seeded = false;
  EXPECT_EQ(status(), 1);
}

}  // namespace
}  // namespace kernelgate::testing
