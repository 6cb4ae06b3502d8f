#include "engine/model_run.h"

#include <fmt/format.h>

#include <utility>

#include "kernels/core/validator.h"
#include "reports/compare/baseline.h"
#include "reports/model/result_file.h"
#include "text/hash.h"
#include "verify/execute/memory_limit.h"
#include "verify/judge/judge.h"

namespace kernelgate::engine {
namespace {

/// Some gradients are zero but for rounding, as that of the keys' bias in attention is. They are
/// within their limits, and no other inputs would tell more, so they do not spoil the case.
void accept_cancelled(std::span<const std::string> negligible, reports::Judgement& judgement) {
  const auto is_negligible = [&](const std::string& output) {
    return std::ranges::count(negligible, output) != 0;
  };
  if (!judgement.is_skipped() || judgement.unjudged_elements > 0 ||
      !std::ranges::all_of(judgement.vacuous_outputs, is_negligible)) {
    return;
  }
  for (const std::string& output : std::exchange(judgement.vacuous_outputs, {})) {
    judgement.unchecked.push_back(output + " (zero but for rounding)");
  }
  judgement.verdict = reports::Verdict::pass;
  judgement.skipped = false;
  judgement.message.clear();
}

}  // namespace

ModelRun::ModelRun(const Options& options, const RunEnvironment& environment, std::string backend,
                   std::size_t calls)
    : session_(options, environment),
      backend_(std::move(backend)),
      level_(options.level.value_or(verify::Level::standard)),
      progress_(environment.terminal, calls, environment.log) {
  session_.results().origin().profile = "model";
  if (options.baseline.empty()) return;
  baseline_ = reports::read_result_file(options.baseline);
  if (!is_baseline_for(baseline_, backend_, name_of(level_)))
    environment.note(foreign_baseline_note(baseline_));
}

reports::Judgement ModelRun::judge(const reports::Subject& subject, const verify::CaseFile& call,
                                   std::span<const std::string> negligible) {
  verify::KernelOutputs result{.outputs = call.outputs,
                               .level = level_,
                               .most_exact_work = session_.options().most_exact_work()};
  Validator(call.inputs.call(result.outputs)).check_outputs();
  verify::require_memory(call.inputs.cost(), 1, "it");
  reports::Judgement judgement = verify::judge(call.inputs, {&result, 1}).front();
  explain(call.inputs, result, judgement);
  accept_cancelled(negligible, judgement);
  if (is_failure(judgement.verdict) && !session_.options().failures_folder.empty())
    save(subject, call);
  return judgement;
}

void ModelRun::save(const reports::Subject& subject, const verify::CaseFile& call) {
  const std::filesystem::path folder = session_.options().failures_folder;
  const std::filesystem::path path =
      folder / fmt::format("{}-{:08x}.safetensors", call.inputs.op->name(),
                           stable_hash(backend_ + subject.id) >> 32);
  try {
    std::filesystem::create_directories(folder);
    write_case_file(call, path);
    saved_files_[subject.id] = path;
  } catch (const std::runtime_error& error) {
    // The verdict holds all the same.
    session_.environment().note(fmt::format("{} was not saved: {}", subject.id, error.what()));
  }
}

void ModelRun::add(reports::Subject subject, reports::Judgement judgement, std::string replay) {
  subject.backend = backend_;
  session_.results().accuracy.push_back(
      {std::move(subject), std::string(name_of(level_)), std::move(judgement), std::move(replay)});
}

reports::Results ModelRun::finish() {
  reports::Results& results = session_.results();
  std::string request = backend_;
  for (const reports::AccuracyResult& result : results.accuracy) {
    request.append("\n").append(result.subject.id).append(result.subject.dtype);
  }
  results.origin().sweep = fmt::format("{:016x}", stable_hash(request));
  if (!session_.options().baseline.empty()) apply_baseline(baseline_, results);
  reports::Results all = session_.finish();
  for (reports::FailureGroup& group : all.failures) {
    group.case_file = saved_files_[group.example.subject.id];
  }
  return all;
}

}  // namespace kernelgate::engine
