#pragma once

#include <optional>
#include <ostream>

#include "cli/dispatcher.h"
#include "cli/means.h"
#include "verify/selection.h"

namespace kernelgate::cli {

enum ExitStatus : std::uint8_t { kPassed = 0, kFailed = 1, kBadRequest = 2, kInterrupted = 130 };

struct Console {
  std::ostream& out;
  std::ostream& errors;
  /// Where the progress bar goes; null unless a person is watching.
  std::ostream* terminal = nullptr;
};

/// What the commands share: a request with its names looked up, and the results so far.
class Session {
 public:
  /// Its arguments must outlive it. Throws Error for an unknown name.
  Session(const Request& request, const Console& console, const Means& means);

  const Request& request() const { return request_; }
  const Registry& registry() const { return registry_; }
  const Console& console() const { return console_; }
  const verify::Selection& selection() const { return selection_; }
  std::optional<verify::Level> level() const { return level_; }
  Dispatcher& dispatcher() { return dispatcher_; }
  reports::Results& results() { return results_; }

  /// The named backends and the plug-ins, which must be available; without any, `fallback`. Once
  /// one plug-in is named, the others are left out. A device among them is entered in the results.
  std::vector<verify::Contender> contenders(
      std::span<const std::shared_ptr<const Backend>> fallback);
  /// The selection, without the operators that none of `contenders` has, unless the user named
  /// some.
  verify::Selection selection_for(std::span<const verify::Contender> contenders) const;
  /// Whether --op and --dtype let this through. If not, it says that `source` is left out.
  bool wants(const Schema& schema, DType dtype, std::string_view source) const;
  /// The cases that --case names.
  std::vector<verify::Case> named_cases() const;
  /// Those, or else the ones that are usually timed.
  std::vector<verify::Case> timed_cases(std::span<const verify::Contender> contenders,
                                        Fidelity fidelity) const;
  /// Says that an operator has refused a case to time. Throws Error if the user named it.
  void pass_over(const std::string& refusal) const;

  /// The result of a case, with the command that repeats it.
  reports::AccuracyResult result_of(reports::Subject subject, const verify::Contender& contender,
                                    reports::Judgement judgement) const;

  /// Prints the verdicts and writes the result file. Throws Error if nothing was checked.
  ExitStatus conclude();

 private:
  bool is_plugin(const Backend& backend) const;
  std::string replay(const std::string& id, const verify::Contender& contender) const;

  const Request& request_;
  const Means& means_;
  Registry registry_;
  const Console& console_;
  Dispatcher dispatcher_;
  verify::Selection selection_;
  std::optional<verify::Level> level_;
  reports::Results results_;
};

/// Throws, naming `writer`, unless results can be written to `path` without a loss of tensors.
void require_free_for_results(const std::string& writer, const std::string& path);

/// Throws Error where the results neither pass nor fail.
ExitStatus status_of(const reports::Results& results);

/// Each is without a backend.
reports::Subject subject_of(const verify::Case& description);
reports::Subject subject_of(const std::string& path, const verify::Problem& problem);

bool any_supports(std::span<const verify::Contender> contenders, const Schema& schema, DType dtype);

std::vector<Entrant> entrants_of(std::span<const verify::Contender> contenders);

/// The words as one line that a POSIX shell reads back unchanged.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace kernelgate::cli
