// What a run is asked to do. Operators and backends go by name, since which there are depends on
// the run.
#pragma once

#include "kernelgate/xpu.h"
#include "reports/compare/statistics.h"
#include "verify/judge/limit.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::engine {

inline constexpr int kMostThreads = 1024;

/// A user's tensor.
struct InputFile {
  /// The members of a list come in the order given, as `xs` or as `xs.0`, `xs.1`.
  std::string name;
  /// `FILE` or `FILE:TENSOR`.
  std::string source;
};

/// What it takes to run kernels. Each worker gets a copy.
struct KernelOptions {
  std::vector<std::string> plugins = {};
  /// The files of defined operators.
  std::vector<std::string> definitions = {};
  std::vector<InputFile> inputs = {};
  /// Empty for the best that this CPU has.
  std::string simd = {};
  /// Of the generated inputs, and of the order of work on cuda-sim and xpu.
  std::uint64_t seed = 0;
  XpuOptions xpu = {};
  /// 0 for all cores.
  int threads = 0;
  bool warm_cache = false;
  /// Outputs in which a user's kernel keeps something of its own.
  std::vector<std::string> unchecked = {};
  /// Whether the planted faults and sound variants are among the backends.
  bool with_selftests = false;
};

/// An empty list, text or 0 leaves the choice to the engine.
struct Options {
  KernelOptions kernels = {};
  std::vector<std::string> backends = {};
  std::vector<std::string> peers = {};
  std::optional<verify::Level> level = {};

  // The cases: those of case files, or those with these ids, or else a sweep.
  std::vector<std::string> case_files = {};
  std::vector<std::string> case_ids = {};
  std::vector<std::string> operators = {};
  std::vector<DType> dtypes = {};
  /// False if they are a client's default, so that a kernel may decline some of them whole.
  bool dtypes_are_named = true;
  std::vector<Shape> shapes = {};
  verify::Options attributes = {};
  verify::Profile profile = verify::Profile::quick;
  /// Those that the sweep gives to inputs. Only a framework's backend takes any but dense ones.
  verify::Layouts layouts = verify::Layouts::dense_only;
  reports::Shard shard = {};
  /// The seconds after which verify starts no further case, which may be infinite. With 0 there is
  /// no limit, but a kernel that runs in an interpreter gets a smaller set.
  double budget = 0;

  /// Whether a backend leaves the run at its first failure, which is then not shrunk.
  bool stops_at_a_failure = false;
  /// Worker processes, and the seconds that a kernel gets for one case.
  int jobs = 0;
  double timeout = 0;
  bool in_process = false;

  /// A result file whose failures are known.
  std::string baseline = {};
  /// The smallest change of time that counts, as a fraction.
  double effect = reports::kMinimumEffect;

  // Where to write, if anywhere.
  std::string failures_folder = {};
  std::string result_file = {};
  std::string google_benchmark_file = {};
};

/// Throws Error if the options ask for cases in two ways that exclude each other.
void require_one_source_of_cases(const Options& options);

// Options as people write them. Each throws Error.

verify::Profile parse_profile(std::string_view text);
verify::Level parse_level(std::string_view text);
std::uint64_t parse_seed(std::string_view text);
/// From 1 to kMostThreads.
int parse_threads(std::string_view text);
/// A percentage, which it returns as a fraction.
double parse_effect(std::string_view text);
/// `2/4`.
reports::Shard parse_shard(std::string_view text);
/// `NAME=FILE[:TENSOR]`.
InputFile parse_input(const std::string& text);
/// `NAME=VALUE`.
void set_attribute(Options& options, const std::string& text);
/// `NAME=VALUE`, where the value may have a unit, as in `64KiB`.
void set_xpu_option(XpuOptions& options, std::string_view text);

}  // namespace kernelgate::engine
