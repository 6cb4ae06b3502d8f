#include "engine/diagnosis.h"

#include <fmt/format.h>

#include <filesystem>

#include "engine/time_budget.h"
#include "kernelgate/error.h"
#include "reports/model/summary.h"
#include "text/hash.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/named_inputs.h"
#include "verify/sweep/shrink.h"

namespace kernelgate::engine {
namespace {

using reports::AccuracyResult;
using reports::Verdict;

/// Shrinking may add this fraction of the budget.
constexpr double kShareForShrinking = 0.25;

constexpr std::string_view kEarlierCallsMatter =
    "the replay passes in a fresh process: earlier calls matter, as through a cache, or the kernel "
    "has a race";

void shrink_example(const Session& session, const verify::BackendUnderTest& tested,
                    const verify::Case& start, AccuracyResult& example,
                    const Dispatcher::Submit& submit, const std::function<bool()>& has_time) {
  verify::shrink(start, [&](const verify::Case& smaller) {
    // Other weights saturate a deep reference, and then only some of its wrong elements show.
    const auto drops = [&](std::string_view option) {
      return start.options.contains(option) && !smaller.options.contains(option);
    };
    if (example.judgement.sampled_used && (drops(verify::kOwnValues) || drops(verify::kUnitGain)))
      return false;
    if (!has_time()) return false;
    const JobCase on = job_case(smaller);
    Reply reply = submit({Task::check, on, names_of({&tested, 1})});
    if (!reply.refusal.empty() || !fail_in_one_way(reply.judgements.front(), example.judgement)) {
      return false;
    }
    example = session.result_of(on.subject, tested, reply.judgements.front());
    return true;
  });
}

/// Such a failure is not shrunk, because a smaller case might show only the known fault.
bool resembles_known(const AccuracyResult& example, const reports::Results& baseline,
                     const reports::Results& results) {
  const auto is_like = [&example](const AccuracyResult& result) {
    return same_kernel(result.subject, example.subject) &&
           fail_in_one_way(result.judgement, example.judgement);
  };
  return std::ranges::any_of(baseline.accuracy, is_like) ||
         std::ranges::any_of(results.accuracy, [&](const AccuracyResult& result) {
           return result.known && is_like(result);
         });
}

/// Whether the case fails in a fresh worker too. Without workers, it is assumed to.
bool fails_alone(Session& session, const verify::BackendUnderTest& tested,
                 const AccuracyResult& example) {
  if (session.dispatcher().is_in_process()) return true;
  const Job job{Task::check, job_case(verify::parse_case(session.operators(), example.subject.id)),
                names_of({&tested, 1})};
  return is_failure(session.dispatcher().submit(job).judgements.at(0).verdict);
}

void add_line(AccuracyResult& example, std::string_view line) {
  std::string& message = example.judgement.message;
  message.append(message.empty() ? "" : "\n").append(line);
}

/// Without workers, only a multi-call test that fails late can show that earlier calls matter.
void hint_at_earlier_calls(AccuracyResult& example, const reports::Results& results) {
  const auto later =
      std::ranges::find_if(results.accuracy, [&example](const AccuracyResult& result) {
        return result.is_new_failure() && same_kernel(result.subject, example.subject) &&
               result.judgement.in_later_call;
      });
  if (later == results.accuracy.end()) return;
  add_line(example, "if the replay passes in a fresh process, earlier calls matter; then try " +
                        later->subject.id);
}

void hint_at_manner(AccuracyResult& example, const verify::CaseInputs& inputs) {
  if (!inputs.placement.layouts.empty()) {
    add_line(example,
             "an input is a view: handle it, decline it with a raise or an assert of your own, or "
             "give layouts=False");
  }
  if (inputs.manner.overlapping_calls) {
    add_line(example,
             "other calls came before this one's backward pass and results: calls must share no "
             "output and no saved tensor");
  }
  if (inputs.manner.backward_twice) {
    add_line(example,
             "this was the second backward pass, as with retain_graph=True: the first must not "
             "change what was saved");
  }
}

void explain_example(const verify::BackendUnderTest& tested, AccuracyResult& example,
                     const Dispatcher::Submit& submit) {
  if (example.subject.definition.empty() || example.judgement.verdict != Verdict::fail) return;
  // The kernel has run this case once, so its time limit need not be close.
  constexpr double kAmpleOperations = 1e8;
  const Reply reply =
      submit({Task::explain, {example.subject, kAmpleOperations}, names_of({&tested, 1})});
  // A kernel with a race may be wrong elsewhere this time, so the whole judgement is the new one.
  if (fail_alike(reply.judgements.at(0), example.judgement))
    example.judgement = reply.judgements[0];
}

/// Returns the path. The kernel's outputs are in the file if it is their values that are wrong.
std::string save_example(const Session& session, const verify::BackendUnderTest& tested,
                         const AccuracyResult& example, const Dispatcher::Submit& submit) {
  const reports::Subject& subject = example.subject;
  const std::filesystem::path folder = session.options().failures_folder;
  std::filesystem::create_directories(folder);
  const std::uint64_t hash = stable_hash(subject.id, session.options().seed);
  Job job{.task = Task::save,
          .on = job_case(verify::parse_case(session.operators(), subject.id)),
          .path = folder /
                  fmt::format("{}-{}-{:08x}.safetensors", subject.backend, subject.op, hash >> 32)};
  if (example.judgement.worst || example.judgement.error_map) {
    job.backends = names_of({&tested, 1});
    if (submit(job).judgements.at(0).verdict == Verdict::pass) return job.path;
    job.backends.clear();
  }
  submit(job);
  return job.path;
}

}  // namespace

void diagnose(Session& session, std::span<const verify::BackendUnderTest> backends,
              const reports::Results& baseline) {
  reports::Results& results = session.results();
  results.failures = group_failures(results.accuracy);
  if (!results.complete) return;
  // A replay shows the very case that it names, and a user's tensors have their own shape.
  const bool may_shrink = session.options().case_ids.empty() && session.options().inputs.empty();
  const Stopwatch stopwatch;
  const auto has_time = [&stopwatch, budget = session.options().budget] {
    return budget == 0 || stopwatch.seconds() < kShareForShrinking * budget;
  };
  const auto work = [&](std::size_t index, const Dispatcher::Submit& submit) {
    reports::FailureGroup& group = results.failures[index];
    const verify::BackendUnderTest& tested = *std::ranges::find(
        backends, group.example.subject.backend,
        [](const verify::BackendUnderTest& backend) { return backend.backend->name(); });
    if (!session.options().case_files.empty()) {
      explain_example(tested, group.example, submit);
      return;
    }
    const verify::Case start = verify::parse_case(session.operators(), group.example.subject.id);
    AccuracyResult& example = group.example;
    if (example.judgement.check == reports::Check::absent_output) return;
    const bool has_ended = example.judgement.verdict != Verdict::timeout;
    if (has_ended && has_time() && !fails_alone(session, tested, example)) {
      add_line(example, kEarlierCallsMatter);
      return;
    }
    if (multi_call_test_of(start) != nullptr) return;
    if (may_shrink && has_ended && !resembles_known(example, baseline, results)) {
      AccuracyResult shrunk = example;
      shrink_example(session, tested, start, shrunk, submit, has_time);
      if (shrunk.subject.id != example.subject.id && fails_alone(session, tested, shrunk))
        example = std::move(shrunk);
    }
    explain_example(tested, example, submit);
    if (session.dispatcher().is_in_process()) hint_at_earlier_calls(example, results);
    hint_at_manner(example,
                   placeholder_inputs(verify::parse_case(session.operators(), example.subject.id)));
    if (session.options().failures_folder.empty()) return;
    group.case_file = save_example(session, tested, example, submit);
  };
  try {
    session.dispatcher().share(results.failures.size(), 1, work);
  } catch (const std::runtime_error& error) {
    // The verdicts are valid even if their examples could not be shrunk or saved.
    session.environment().note(std::string("not every failure was saved: ") + error.what());
  }
}

}  // namespace kernelgate::engine
