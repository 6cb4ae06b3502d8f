#pragma once

#include <optional>
#include <ostream>

#include "cli/request.h"
#include "verify/runner.h"
#include "verify/selection.h"

namespace kernelgate::cli {

enum ExitStatus : std::uint8_t { kPassed = 0, kFailed = 1, kBadRequest = 2 };

struct Console {
  std::ostream& out;
  std::ostream& errors;
  /// Where the progress bar goes; null unless a person is watching.
  std::ostream* terminal = nullptr;
};

/// What the commands share: a request with its names looked up, and the results so far.
class Session {
 public:
  /// Throws Error for an unknown name.
  Session(const Request& request, const Registry& registry, const Console& console);

  const Request& request() const { return request_; }
  const Registry& registry() const { return registry_; }
  const Console& console() const { return console_; }
  const verify::Selection& selection() const { return selection_; }
  std::optional<verify::Level> level() const { return level_; }
  reports::Results& results() { return results_; }

  /// The named backends, which must be available; without any, `fallback`. A device among them is
  /// entered in the results.
  std::vector<verify::Contender> contenders(
      std::span<const std::shared_ptr<const Backend>> fallback);
  /// Whether --op and --dtype let this through. If not, it says that `source` is left out.
  bool wants(const Schema& schema, DType dtype, std::string_view source) const;
  /// The cases that --case names.
  std::vector<verify::Case> named_cases() const;

  /// `kernelgate verify`, then `source`, then the flags that reproduce this run on `contender`.
  std::string replay(std::vector<std::string> source, const verify::Contender& contender) const;
  /// The same for a generated case.
  std::string replay(const verify::Case& description, const verify::Contender& contender) const;

  /// Prints the verdicts and writes the result file. Throws Error if nothing was checked.
  ExitStatus conclude() const;

 private:
  const Request& request_;
  const Registry& registry_;
  const Console& console_;
  verify::Selection selection_;
  std::optional<verify::Level> level_;
  reports::Results results_;
};

reports::Subject subject_of(std::string id, const verify::Problem& problem, std::string backend);

/// The words as one line that a POSIX shell reads back unchanged.
std::string shell_command(const std::vector<std::string>& words);

}  // namespace kernelgate::cli
