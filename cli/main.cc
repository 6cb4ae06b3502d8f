#include <unistd.h>

#include <iostream>

#include "cli/commands.h"

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  std::ostream* terminal = isatty(STDERR_FILENO) != 0 ? &std::cerr : nullptr;
  return kernelgate::cli::run_command_line(words, {std::cout, std::cerr, terminal});
}
