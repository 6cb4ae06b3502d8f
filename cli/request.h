#pragma once

#include <ostream>

#include "engine/options.h"

namespace kernelgate::cli {

inline constexpr std::string_view kHistoryFile = "kernelgate-history.db";

/// A command line, split into its parts.
struct Request {
  /// Such as `verify` or `history add`.
  std::string command;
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

}  // namespace kernelgate::cli
