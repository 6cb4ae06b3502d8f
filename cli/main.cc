#include "cli/commands.h"

int main(int argc, char** argv) {
  return kernelgate::cli::run_program(argc, argv, kernelgate::verify::builtin_operators());
}
