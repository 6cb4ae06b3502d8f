#pragma once

#include <ostream>

#include "engine/engine.h"

namespace kernelgate::cli {

enum ExitStatus : std::uint8_t { kPassed = 0, kFailed = 1, kBadRequest = 2, kInterrupted = 130 };

struct Console {
  std::ostream& out;
  std::ostream& errors;
  /// Where the progress bar goes; null unless a person is watching.
  std::ostream* terminal = nullptr;
};

/// Runs the whole program, as a command or as a worker, with these operators.
int run_program(int argc, char** argv, verify::Operators operators);

/// Runs one command line, whose first word is the program, and reports any error on the console.
ExitStatus run_command_line(std::span<const std::string> words, const Console& console,
                            engine::RunEnvironment environment);

struct Invocation;
using Perform = ExitStatus (*)(const Invocation&);

/// A command line, split into its parts.
struct Request {
  Perform perform = nullptr;
  engine::Options options;
  /// The result files of `compare`, `report` and `history add`.
  std::vector<std::string> result_files;
  std::string out;
  bool show_arguments = false;

  struct History {
    std::string file;
    std::string commit;
    std::string machine;
    std::optional<std::int64_t> commit_time;
    int last = 500;
  } history;
};

/// `words` starts with the program's name. Prints the help or the version and returns nothing, if
/// that is what they ask for. Throws Error for bad usage.
std::optional<Request> parse_request(std::span<const std::string> words, std::ostream& out);

struct Invocation {
  const Request& request;
  const engine::RunEnvironment& environment;
  const Console& console;
};

ExitStatus list_command(const Invocation& call);
ExitStatus verify_command(const Invocation& call);
ExitStatus run_command(const Invocation& call);
ExitStatus check_command(const Invocation& call);
ExitStatus bench_command(const Invocation& call);
ExitStatus compare_command(const Invocation& call);
ExitStatus selftest_command(const Invocation& call);
ExitStatus report_command(const Invocation& call);
ExitStatus history_add_command(const Invocation& call);
ExitStatus history_show_command(const Invocation& call);

}  // namespace kernelgate::cli
