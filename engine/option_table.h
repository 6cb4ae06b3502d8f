// Every option of a run is one row of a table. The program's flags, Python's keywords and their
// types, the flags of the Python commands, pytest's options and the replay commands follow from it.
#pragma once

#include <functional>

#include "engine/options.h"

namespace kernelgate::engine {

/// The places where a user may give an option, as bits.
enum Command : std::uint32_t {
  kNoCommand = 0,
  kList = 1U << 0U,
  kVerify = 1U << 1U,
  kRun = 1U << 2U,
  kCheck = 1U << 3U,
  kBench = 1U << 4U,
  kCompare = 1U << 5U,
  kSelftest = 1U << 6U,
  kReport = 1U << 7U,
  kHistoryShow = 1U << 8U,
  kPythonVerify = 1U << 9U,
  kPythonBench = 1U << 10U,
  kPythonCompare = 1U << 11U,
  kAudit = 1U << 12U,
  /// The commands that judge a solution of a KernelBench problem or a FlashInfer Trace definition.
  kProblem = 1U << 13U,
  /// bench/peers/measure.py.
  kPeers = 1U << 14U,
  kPytest = 1U << 15U,
  /// Marks an option that the command which repeats a case must have too.
  kReplay = 1U << 16U,
  /// kernelgate.verify_model.
  kPythonModel = 1U << 17U,
};

/// How an option's value is written.
struct ValueForm {
  /// Stands for the value in the help, as `SECONDS` does. A switch has none.
  std::string_view value_name;
  std::string_view python_type;
  /// Completes the error "--jobs takes ...", unless the parser throws a better one itself.
  std::string_view expected = {};
  /// Whether one word may hold several values, with commas between them.
  bool has_commas = false;
};

/// The link between a member of Options and the words that people write for it.
struct OptionMember {
  ValueForm form;
  bool may_repeat;
  bool is_for_workers;
  /// Stores one value, or returns false if the word is not one.
  std::function<bool(Options&, std::string_view)> read;
  std::function<std::vector<std::string>(const Options&)> words;
};

struct OptionSpec {
  /// Python's keyword, such as `min_effect`.
  std::string_view name;
  std::uint32_t commands;
  OptionMember member;
  std::string help;
  bool is_positional = false;

  /// `--min-effect`, or the value's name if it is positional.
  std::string flag() const;
  /// Sets the option, or adds to it if it may repeat. Throws Error for a bad word.
  void set(Options& options, std::string_view word) const;
};

/// The rows that `command` takes, in the order of its help.
std::vector<const OptionSpec*> options_of(Command command);
const OptionSpec& option_named(std::string_view name);
Options default_options(Command command);

/// The arguments of `command` that repeat a run, without those that are at their defaults.
std::vector<std::string> replay_arguments(const Options& options, Command command);

/// The words of each of the KernelOptions that is not at its default, by the option's name.
std::map<std::string, std::vector<std::string>> words_for_workers(const Options& options);

}  // namespace kernelgate::engine
