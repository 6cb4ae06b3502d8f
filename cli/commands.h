#pragma once

#include <functional>

#include "cli/session.h"

namespace kernelgate::cli {

/// The library's registry with the backends that only the harness has.
Registry make_harness_registry(const Request& request);

/// Runs one command line, whose first word is the program, and reports any error on the console.
ExitStatus run_command_line(
    std::span<const std::string> words, const Console& console,
    const std::function<Registry(const Request&)>& make = make_harness_registry);

ExitStatus list_command(Session& session);
ExitStatus verify_command(Session& session);
ExitStatus run_command(Session& session);
ExitStatus check_command(Session& session);
ExitStatus bench_command(Session& session);

}  // namespace kernelgate::cli
