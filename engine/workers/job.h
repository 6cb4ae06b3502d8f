// All that crosses between the program and its workers: descriptions one way, results the other.
#pragma once

#include "bench/paired_timing.h"
#include "engine/options.h"
#include "verify/execute/plugin.h"

namespace kernelgate::engine {

enum class Task : std::uint8_t {
  list_plugins,
  check,
  /// Saves the case with the outputs of the backend, or with none if there is no backend.
  save,
  time,
  /// Checks two backends and, if both pass, times them against each other.
  time_pair,
  usual_test,
  /// Runs one backend again, and says more about why its values fail.
  explain,
};

/// The stage in which two kernels are timed. Announcing each call would disturb the timing.
inline constexpr std::string_view kBothKernels = "both kernels";

struct BackendName {
  std::string backend;
  verify::Level level = verify::Level::standard;
};

std::vector<BackendName> names_of(std::span<const verify::BackendUnderTest> backends);

struct JobCase {
  /// Its `backend` is empty, because a job may have several.
  reports::Subject subject = {};
  /// The count of operations in its verify::Cost, which sets its time limit.
  double operations = 0;
};

JobCase job_case(const verify::Case& description);
JobCase job_case(const std::string& path, const verify::CaseInputs& inputs);

struct Job {
  Task task = Task::check;
  JobCase on = {};
  std::vector<BackendName> backends = {};
  /// Where to save.
  std::string path = {};
  bench::StoppingRule rule = {};
  /// A worker's first job brings its options, as words_for_workers() gives them.
  std::map<std::string, std::vector<std::string>> setup = {};
};

struct Reply {
  /// One for each backend, unless the case is refused.
  std::vector<reports::Judgement> judgements = {};
  /// Why the operator refuses the case, if it does.
  std::string refusal = {};
  /// Remarks to the user about the inputs.
  std::vector<std::string> notes = {};
  std::optional<reports::TimingResult> timing = {};
  /// The second backend's time over the first's.
  std::optional<reports::Estimate> ratio = {};
  std::vector<verify::PluginInfo> plugins = {};
  /// What the calls of each backend that is a Python function have been like so far.
  std::map<std::string, reports::ExternalKernels> seen = {};
};

std::string encode(Job job);
std::string encode(Reply reply);
Job decode_job(const std::string& bytes);
Reply decode_reply(const std::string& bytes);

}  // namespace kernelgate::engine
