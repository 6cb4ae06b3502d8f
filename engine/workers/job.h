// All that crosses between the program and its workers: descriptions one way, results the other.
#pragma once

#include "bench/paired_timing.h"
#include "engine/options.h"

#include "verify/plugins/plugin.h"

namespace kernelgate::engine {

enum class Task : std::uint8_t {
  list_plugins,
  check,
  /// Saves the case with the outputs of the contender, or with none if there is no contender.
  save,
  time,
  /// Checks two contenders and, if both pass, times them against each other.
  time_pair,
  usual_test,
  /// Runs one contender again, and says more about why its values fail.
  explain,
};

/// The stage of the timing of a pair. To announce each call would disturb it.
inline constexpr std::string_view kBothKernels = "both kernels";

struct ContenderName {
  std::string backend;
  verify::Level level = verify::Level::standard;
};

std::vector<ContenderName> names_of(std::span<const verify::Contender> contenders);

struct JobCase {
  /// Without a backend.
  reports::Subject subject = {};
  /// Those of its verify::Cost.
  double operations = 0;
};

JobCase job_case(const verify::Case& description);
JobCase job_case(const std::string& path, const verify::Problem& problem);

struct Job {
  Task task = Task::check;
  JobCase on = {};
  std::vector<ContenderName> contenders = {};
  /// Where to save.
  std::string path = {};
  bench::StoppingRule rule = {};
  /// Present in a worker's first job.
  std::optional<KernelOptions> setup = {};
};

struct Reply {
  /// One for each contender, unless the case is refused.
  std::vector<reports::Judgement> judgements = {};
  /// Why the operator refuses the case, if it does.
  std::string refusal = {};
  /// For the user, about the inputs.
  std::vector<std::string> notes = {};
  std::optional<reports::TimingResult> timing = {};
  /// The second contender's time over the first's.
  std::optional<reports::Estimate> ratio = {};
  std::vector<verify::PluginInfo> plugins = {};
  /// What the calls of each contender that is a Python function have been like so far.
  std::map<std::string, reports::ExternalKernels> seen = {};
};

std::string encode(Job job);
std::string encode(Reply reply);
Job decode_job(const std::string& bytes);
Reply decode_reply(const std::string& bytes);

}  // namespace kernelgate::engine
