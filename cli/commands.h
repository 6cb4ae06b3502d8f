#pragma once

#include "cli/request.h"
#include "engine/engine.h"

namespace kernelgate::cli {

enum ExitStatus : std::uint8_t { kPassed = 0, kFailed = 1, kBadRequest = 2, kInterrupted = 130 };

struct Console {
  std::ostream& out;
  std::ostream& errors;
  /// Where the progress bar goes; null unless a person is watching.
  std::ostream* terminal = nullptr;
};

/// All of the program, as a command or as a worker, with these operators.
int run_program(int argc, char** argv, verify::Operators operators);

/// Runs one command line, whose first word is the program, and reports any error on the console.
ExitStatus run_command_line(std::span<const std::string> words, const Console& console,
                            engine::RunEnvironment environment);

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
