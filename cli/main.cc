#include <unistd.h>

#include <iostream>

#include "cli/commands.h"

int main(int argc, char** argv) {
  namespace cli = kernelgate::cli;
  std::vector<std::string> words(argv, argv + argc);
  if (words.size() > 1 && words[1] == cli::kWorkerFlag) {
    words.erase(words.begin() + 1);
    cli::work_for(words);
    return cli::kBadRequest;
  }
  std::ostream* terminal = isatty(STDERR_FILENO) != 0 ? &std::cerr : nullptr;
  // This name holds even if the file is rebuilt during the run.
  return cli::run_command_line(words, {std::cout, std::cerr, terminal}, {"/proc/self/exe"});
}
