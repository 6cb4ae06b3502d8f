#pragma once

#include "cli/means.h"
#include "cli/session.h"

namespace kernelgate::cli {

/// Throws Error.
ExitStatus perform_command(Session& session);

/// Runs one command line, whose first word is the program, and reports any error on the console.
ExitStatus run_command_line(std::span<const std::string> words, const Console& console,
                            const Means& means);

/// Serves the program that has started this one with the same command line.
void work_for(std::span<const std::string> words);

ExitStatus list_command(Session& session);
ExitStatus verify_command(Session& session);
ExitStatus run_command(Session& session);
ExitStatus check_command(Session& session);
ExitStatus bench_command(Session& session);
ExitStatus selftest_command(Session& session);
ExitStatus compare_command(Session& session);
ExitStatus report_command(Session& session);
ExitStatus history_add_command(Session& session);
ExitStatus history_show_command(Session& session);

}  // namespace kernelgate::cli
