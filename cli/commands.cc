#include "cli/commands.h"

#include <unistd.h>

#include <iostream>
#include <new>

#include "engine/definitions.h"
#include "verify/execute/interruption.h"

namespace kernelgate::cli {
namespace {

/// Commands that only read stored results have no partial results to keep, so they exit at once.
verify::OnInterrupt response_to_interrupt(const Request& request) {
  const bool only_reads = !request.result_files.empty() || request.perform == history_show_command;
  return only_reads ? verify::OnInterrupt::exit : verify::OnInterrupt::ask_for_a_stop;
}

}  // namespace

int run_program(int argc, char** argv, verify::Operators operators) {
  const std::vector<std::string> words(argv, argv + argc);
  // This name of the worker holds even if the file is rebuilt during the run.
  engine::RunEnvironment environment{.operators = std::move(operators), .worker = "/proc/self/exe"};
  if (words.size() > 1 && words[1] == engine::kWorkerFlag) {
    engine::serve_jobs(std::move(environment));
    return kBadRequest;
  }
  std::ostream* terminal = isatty(STDERR_FILENO) != 0 ? &std::cerr : nullptr;
  return run_command_line(words, {std::cout, std::cerr, terminal}, std::move(environment));
}

ExitStatus run_command_line(std::span<const std::string> words, const Console& console,
                            engine::RunEnvironment environment) {
  environment.program = words.front();
  environment.notes = &console.errors;
  environment.terminal = console.terminal;
  try {
    std::optional<Request> request = parse_request(words, console.out);
    if (!request) return kPassed;
    adopt_definitions(request->options, environment);
    const verify::InterruptionScope interruption(response_to_interrupt(*request));
    return request->perform({*request, environment, console});
  } catch (const verify::Interrupted&) {
    console.errors << "kernelgate: interrupted\n";
    return kInterrupted;
  } catch (const std::bad_alloc&) {
    console.errors << "kernelgate: out of memory\n";
  } catch (const std::exception& error) {
    console.errors << "kernelgate: " << error.what() << '\n';
  }
  return kBadRequest;
}

}  // namespace kernelgate::cli
