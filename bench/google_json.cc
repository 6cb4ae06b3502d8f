#include "bench/google_json.h"

#include <benchmark/benchmark.h>

#include <sstream>

namespace kernelgate::bench {

std::string google_benchmark_json(const reports::Results& results) {
  std::vector<benchmark::BenchmarkReporter::Run> runs;
  for (const reports::TimingResult& timing : results.timing) {
    // The tools that read the file would mistake a disturbed time for the kernel's.
    if (timing.disturbed) continue;
    benchmark::BenchmarkReporter::Run& run = runs.emplace_back();
    run.run_name.function_name = timing.subject.backend + "/" + timing.subject.id;
    run.run_name.time_type = "manual_time";
    run.family_index = std::ssize(runs) - 1;
    run.repetitions = 1;
    run.per_family_instance_index = run.repetition_index = 0;
    run.iterations = std::ssize(timing.samples);
    // CPU time is not measured, and the tools that read the file expect it.
    run.cpu_accumulated_time = run.real_accumulated_time =
        timing.seconds * static_cast<double>(run.iterations);
    run.counters["bytes_per_second"] = static_cast<double>(timing.bytes) / timing.seconds;
    if (timing.emulated) {
      run.report_label = "emulated";
    } else {
      run.counters["roofline_fraction"] = timing.roofline_fraction;
    }
  }
  std::ostringstream text;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&text);
  reporter.ReportContext({});
  reporter.ReportRuns(runs);
  reporter.Finalize();
  return text.str();
}

}  // namespace kernelgate::bench
