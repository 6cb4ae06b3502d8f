// The commands that judge kernels, and print their results.
#include "cli/commands.h"
#include "engine/selftest.h"
#include "reports/render/terminal.h"
#include "verify/execute/interruption.h"

namespace kernelgate::cli {
namespace {

ExitStatus conclude(const Invocation& call, const reports::Results& results) {
  print_verdicts(call.console.out, results);
  engine::write_results(results, call.request.options);
  if (verify::is_interrupted()) return kInterrupted;
  return engine::has_passed(results) ? kPassed : kFailed;
}

}  // namespace

ExitStatus verify_command(const Invocation& call) {
  const reports::Results results = engine::run_verify(call.request.options, call.environment);
  print_accuracy_table(call.console.out, results);
  return conclude(call, results);
}

ExitStatus check_command(const Invocation& call) {
  const reports::Results results = engine::run_check(call.request.options, call.environment);
  print_accuracy_table(call.console.out, results);
  return conclude(call, results);
}

ExitStatus bench_command(const Invocation& call) {
  const reports::Results results = engine::run_bench(call.request.options, call.environment);
  print_timing_tables(call.console.out, results);
  return conclude(call, results);
}

ExitStatus compare_command(const Invocation& call) {
  const engine::Options& options = call.request.options;
  const std::vector<std::string>& files = call.request.result_files;
  reports::Results results;
  if (files.empty()) {
    engine::KernelComparison compared = engine::compare_kernels(options, call.environment);
    call.console.out << "BASE is " << compared.base << ", from " << options.plugins[0]
                     << "\nHEAD is " << compared.head << ", from " << options.plugins[1] << "\n\n";
    results = std::move(compared.results);
  } else {
    results = engine::compare_result_files(files[0], files[1], options, call.environment);
  }
  print_comparisons(call.console.out, results);
  return conclude(call, results);
}

ExitStatus selftest_command(const Invocation& call) {
  const auto results = engine::run_selftest(call.request.options, call.environment);
  return print_selftests(call.console.out, results) ? kPassed : kFailed;
}

ExitStatus run_command(const Invocation& call) {
  const reports::Judgement outcome =
      engine::save_call(call.request.options, call.request.out, call.environment);
  if (is_failure(outcome.verdict)) {
    call.console.errors << name_of(outcome.verdict) << ": " << outcome.message << '\n';
    return kFailed;
  }
  call.console.out << "Wrote " << call.request.out << '\n';
  return kPassed;
}

}  // namespace kernelgate::cli
