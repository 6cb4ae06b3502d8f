#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "kernelgate/xpu.h"

namespace kernelgate::cli {

/// A command line, split into its parts. No name in it has been looked up yet.
struct Request {
  std::string program;
  std::string command;
  std::vector<std::string> files;
  std::vector<std::string> operators;
  std::vector<std::string> dtypes;
  std::vector<std::string> backends;
  std::vector<std::string> shapes;
  std::vector<std::string> cases;
  std::vector<std::string> inputs;
  std::vector<std::string> attributes;
  std::string profile;
  std::string level;
  std::string simd;
  std::uint64_t seed = 0;
  /// With the seed.
  XpuOptions xpu;
  int threads = 0;
  std::string json;
  std::string out;
  bool show_arguments = false;
  bool warm_cache = false;
};

/// `words` starts with the program's name. Prints the help or the version and returns nothing, if
/// that is what they ask for. Throws Error for bad usage.
std::optional<Request> parse_request(std::span<const std::string> words, std::ostream& out);

}  // namespace kernelgate::cli
