#include "tests/support/results.h"

#include "reports/model/result_file.h"

namespace kernelgate::testing {

reports::Results a_run() {
  return {.origins = {{0, "quick", "sweep", {"A CPU", "avx2", 2}, {"0.1.0", "abc", "GNU 12"}}}};
}

reports::Subject a_subject(int number) {
  return {"scale/f32/" + std::to_string(number) + "/normal", "scale", "cpu", "f32", {number}};
}

reports::AccuracyResult a_result(int number, reports::Verdict verdict, double limit_used) {
  const reports::Subject subject = a_subject(number);
  return {subject,
          "strict",
          {.verdict = verdict, .limit_used = limit_used},
          "kernelgate verify --case " + subject.id};
}

reports::TimingResult a_timing(int number, double seconds, double roofline_fraction) {
  reports::TimingResult timing{a_subject(number), {}, seconds, 1'000'000, roofline_fraction};
  for (int sample = -50; sample < 50; ++sample) {
    timing.samples.push_back(seconds * (1 + sample / 5000.0));
  }
  return timing;
}

std::string save(const ScratchFolder& folder, const std::string& name,
                 const reports::Results& results) {
  return folder.write(name, result_json(results));
}

std::string stored(const std::string& name) {
  return KERNELGATE_SOURCES "/tests/stored/" + name;
}

}  // namespace kernelgate::testing
