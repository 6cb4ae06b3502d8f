// What a run is asked to do. option_table.cc says how users set each member. Operators and backends
// are given by name, because plug-ins and definitions add more.
#pragma once

#include "kernelgate/xpu.h"
#include "reports/compare/statistics.h"
#include "verify/judge/judge.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::engine {

/// A user's tensor.
struct InputFile {
  /// The members of a list come in the order given, as `xs` or as `xs.0`, `xs.1`.
  std::string name;
  /// `FILE` or `FILE:TENSOR`.
  std::string source;
};

/// The options that running a kernel depends on. Each worker gets a copy.
struct KernelOptions {
  std::vector<std::string> plugins = {};
  /// The files of defined operators.
  std::vector<std::string> definitions = {};
  std::vector<InputFile> inputs = {};
  /// Empty for the best that this CPU has.
  std::string simd = {};
  /// The seed of the generated inputs, and of the order of work on cuda-sim and xpu.
  std::uint64_t seed = 0;
  XpuOptions xpu = {};
  /// 0 for all cores.
  int threads = 0;
  bool warm_cache = false;
  /// Outputs in which a user's kernel keeps something of its own.
  std::vector<std::string> unchecked = {};
  /// Whether the planted faults and sound variants are among the backends.
  bool with_selftests = false;
  bool exhaustive = false;

  double most_exact_work() const {
    return exhaustive ? std::numeric_limits<double>::infinity() : verify::kMostExactWork;
  }
};

/// An empty list, text or 0 leaves the choice to the engine.
struct Options : KernelOptions {
  std::vector<std::string> backends = {};
  std::vector<std::string> peers = {};
  std::optional<verify::Level> level = {};

  // The cases: those of case files, or those with these ids, or else a sweep.
  std::vector<std::string> case_files = {};
  std::vector<std::string> case_ids = {};
  std::vector<std::string> operators = {};
  std::vector<DType> dtypes = {};
  /// False if the types are only Python's default. A kernel may then decline a whole type.
  bool dtypes_are_named = true;
  std::vector<Shape> shapes = {};
  verify::CaseOptions attributes = {};
  verify::Profile profile = verify::Profile::quick;
  /// The layouts that the sweep may give to inputs. Only Python functions take strided ones.
  verify::Layouts layouts = verify::Layouts::dense_only;
  reports::Shard shard = {};
  /// The seconds after which verify starts no further case, which may be infinite. With 0 there is
  /// no limit, but a kernel that runs in an interpreter gets a smaller set.
  double budget = 0;

  /// Whether a backend leaves the run at its first failure, which is then not shrunk.
  bool stops_at_a_failure = false;
  int jobs = 0;
  /// The seconds that a kernel gets for one case.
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

}  // namespace kernelgate::engine
