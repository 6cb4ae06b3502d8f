// All that crosses between the program and its workers: descriptions one way, results the other.
#pragma once

#include "bench/duel.h"
#include "reports/results.h"
#include "verify/limit.h"
#include "verify/plugins/plugin.h"

namespace kernelgate::cli {

enum class Task : std::uint8_t {
  list_plugins,
  check,
  /// Saves the case with the outputs of the entrant, or with none if there is no entrant.
  save,
  time,
  /// Checks two entrants and, if both pass, times them against each other.
  duel,
  usual_test,
};

/// The entrant that stands for the precise reference, when a case is saved.
inline constexpr std::string_view kReference = "reference";

/// The stage of a duel's timing. To announce each call would disturb it.
inline constexpr std::string_view kBothKernels = "both kernels";

struct Entrant {
  std::string backend;
  verify::Level level = verify::Level::standard;
};

struct Job {
  Task task = Task::check;
  /// The case, without a backend.
  reports::Subject subject = {};
  std::vector<Entrant> entrants = {};
  /// Where to save.
  std::string path = {};
  bench::DuelRules rules = {};
};

struct Reply {
  /// One for each entrant, unless the case is refused.
  std::vector<reports::Judgement> judgements = {};
  /// Why the operator refuses the case, if it does.
  std::string refusal = {};
  /// For the user, about the inputs.
  std::vector<std::string> notes = {};
  std::optional<reports::TimingResult> timing = {};
  /// The second entrant's time over the first's.
  std::optional<reports::Estimate> ratio = {};
  std::vector<verify::PluginOffer> plugins = {};
};

std::string encode(const Job& job);
std::string encode(const Reply& reply);
Job decode_job(const std::string& bytes);
Reply decode_reply(const std::string& bytes);

}  // namespace kernelgate::cli
