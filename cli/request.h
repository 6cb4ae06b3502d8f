#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "kernelgate/xpu.h"
#include "reports/statistics.h"

namespace kernelgate::cli {

/// As the first argument, it makes the program a worker for the command that follows.
inline constexpr std::string_view kWorkerFlag = "--worker";

inline constexpr std::string_view kHistoryFile = "kernelgate-history.db";

/// A command line, split into its parts. No name in it has been looked up yet.
struct Request {
  /// All of it, from the program's name on.
  std::vector<std::string> words;
  /// Such as `verify` or `history add`.
  std::string command;
  /// How its workers' idle OpenMP threads wait, as settings of the environment. Workers that share
  /// the cores must not spin.
  std::vector<std::string> idle_threads = {"OMP_WAIT_POLICY=passive"};
  std::vector<std::string> files;
  std::vector<std::string> operators;
  std::vector<std::string> dtypes;
  std::vector<std::string> backends;
  std::vector<std::string> peers;
  std::vector<std::string> shapes;
  std::vector<std::string> cases;
  std::vector<std::string> inputs;
  std::vector<std::string> attributes;
  /// For `compare`, BASE and HEAD if they are libraries.
  std::vector<std::string> plugins;
  std::string profile = "quick";
  std::string level;
  std::string simd;
  std::uint64_t seed = 0;
  /// With the seed.
  XpuOptions xpu;
  int threads = 0;
  /// 0 leaves each to the program.
  int jobs = 0;
  double timeout = 0;
  bool in_process = false;
  std::string failures = "kernelgate-failures";
  std::string json;
  std::string out;
  bool show_arguments = false;
  bool warm_cache = false;
  reports::Shard shard;
  std::string baseline;
  std::string benchmark_out;
  /// The smallest change of time that counts, as a fraction.
  double effect = reports::kMinimumEffect;

  struct History {
    std::string file;
    std::string commit;
    std::string machine;
    std::optional<std::int64_t> commit_time;
    int last = 500;
  } history;
};

/// The name, in lower case, and the value of `NAME=VALUE`. Throws Error, showing `form`.
std::pair<std::string, std::string> split_assignment(const std::string& text,
                                                     std::string_view form);

/// `words` starts with the program's name. Prints the help or the version and returns nothing, if
/// that is what they ask for. Throws Error for bad usage.
std::optional<Request> parse_request(std::span<const std::string> words, std::ostream& out);

}  // namespace kernelgate::cli
