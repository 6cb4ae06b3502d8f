// What a run found. records.cc gives each member its key in a result file.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernelgate::reports {

/// The version of the result file that this program writes, and the newest that it reads.
inline constexpr int kResultFormat = 1;

enum class Verdict : std::uint8_t {
  pass,
  fail,
  crash,
  timeout,
  advisory,
  unsupported,
  unavailable
};

inline constexpr std::array<std::string_view, 7> kVerdictNames{
    "pass", "fail", "crash", "timeout", "advisory", "unsupported", "unavailable"};

constexpr const auto& names_of(Verdict /*any*/) {
  return kVerdictNames;
}

constexpr bool is_failure(Verdict verdict) {
  return verdict == Verdict::fail || verdict == Verdict::crash || verdict == Verdict::timeout;
}

constexpr bool has_run(Verdict verdict) {
  return verdict != Verdict::unsupported && verdict != Verdict::unavailable;
}

/// Starts the message of a skipped case. Programs go by Judgement::skipped.
inline constexpr std::string_view kPassedOver = "passed over: ";

/// Counts the times that the sweep has grown, from 1. A baseline knows no case of a later edition.
inline constexpr int kSweepEdition = 4;

/// Which check gave the verdict `fail`.
enum class Check : std::uint8_t {
  values,
  bounds,
  inputs,
  repeat,
  rounding_bias,
  mask_statistics,
  rms_error,
  absent_output,
  weights
};

constexpr auto names_of(Check /*any*/) {
  return std::to_array<std::string_view>({"values", "bounds", "inputs", "repeat", "rounding_bias",
                                          "mask_statistics", "rms_error", "absent_output",
                                          "weights"});
}

/// The highest level that nothing fails at.
enum class LevelReached : std::uint8_t { none, standard, strict };

constexpr auto names_of(LevelReached /*any*/) {
  return std::to_array<std::string_view>({"none", "standard", "strict"});
}

/// Starts the id of a case file, whose path follows. Programs go by Subject::file.
inline constexpr std::string_view kFilePrefix = "file:";

/// Stands for a model's own path, which PyTorch leaves empty.
inline constexpr std::string_view kRootModule = "(root)";

/// One case on one backend.
struct Subject {
  std::string id;
  std::string op;
  std::string backend;
  std::string dtype;
  std::vector<std::int64_t> shape;
  /// Its position in Results::origins.
  std::size_t origin = 0;
  /// For an operator that a user has defined, the digest of its definition and what that allows.
  std::string definition = {};
  std::vector<std::string> allow = {};
  /// The edition of the sweep that first had the case.
  int edition = 1;
  /// Whether the seed chose its shape, so that a run with another seed lacks it.
  bool is_seeded = false;
  /// Whether it has dense inputs of ordinary size, with random data or the user's own. A pass
  /// needs such a case.
  bool is_evidence = false;
  /// The path of the case file that holds its inputs. It is empty for a generated case.
  std::string file = {};
  /// If the case is a call of one of a model's modules, the module's path. `op` is then its class.
  std::string module = {};
};

/// The element that is furthest outside its limit. Text holds its values exactly.
struct WorstElement {
  std::string output;
  std::vector<std::int64_t> index;
  std::string got;
  std::string expected;
  double ulps = 0;
  double limit_used = 0;
  /// How this output's wrong elements are wrong, and where they lie: `unwritten, tail only`.
  std::string pattern;
};

/// The elements of one output that are outside their limits.
struct WrongElements {
  /// Those where the value, or the expected one, is a NaN or an infinity.
  std::int64_t not_finite = 0;
  /// The others, and their largest error over its limit.
  std::int64_t finite = 0;
  double limit_used = 0;
};

/// A box of an output's elements: along each axis, so many from `first` on.
struct ExactRegion {
  std::vector<std::int64_t> first;
  std::vector<std::int64_t> extents;
};

/// An output whose elements were all compared with an estimate, and only some with their limits.
struct ScreenedOutput {
  std::int64_t elements = 0;
  std::int64_t exact_elements = 0;
  std::vector<ExactRegion> exact_regions = {};
};

/// A picture of an output's errors, with all its axes but the last as rows.
struct ErrorMap {
  std::string output;
  /// A digit for each cell: the times that the expected error must double to be nearest to the root
  /// mean square of its errors.
  std::vector<std::string> rows;
};

struct Judgement {
  Verdict verdict = Verdict::pass;
  Check check = Check::values;
  /// Present if a user's kernel ran, because those are judged at both levels.
  std::optional<LevelReached> reaches = {};
  /// False if a second run gave other bits.
  bool repeatable = true;
  /// The largest error over its limit, and in ULPs, among the elements that the level judges.
  double limit_used = 0;
  double max_ulp = 0;
  /// limit_used, with the last rounding's half ULP taken from both the error and the limit. The
  /// files of the first edition lack it.
  std::optional<double> margin_used = {};
  /// For each output, the smallest K that would have passed `strict`.
  std::map<std::string, double> k_needed = {};
  /// For a deep reference, the largest share of the sampled limit that was used, and the elements
  /// of which neither limit says anything.
  std::optional<double> sampled_used = {};
  std::int64_t unjudged_elements = 0;
  /// By output. The judgement's other figures are then of the exact regions.
  std::map<std::string, ScreenedOutput> screened = {};
  /// For each output of a case that did not fail, the smallest relative error, common to its
  /// elements, that would have failed.
  std::map<std::string, double> sensitivity = {};
  /// Of the first output that is outside its sampled limit.
  std::optional<ErrorMap> error_map = {};
  std::int64_t wrong_elements = 0;
  std::optional<WorstElement> worst = {};
  /// By output, with the members of a list as one.
  std::map<std::string, WrongElements> wrong_outputs = {};
  std::vector<std::string> unchecked = {};
  /// A defined operator's outputs whose exact values are all zero.
  std::vector<std::string> zero_outputs = {};
  /// The outputs whose limits exceed most of their values, and so say nothing.
  std::vector<std::string> vacuous_outputs = {};
  std::string message = {};
  bool skipped = false;
  /// Whether it crashed before its kernel was called. After one kernel's fault, a GPU refuses every
  /// call of the process.
  bool gpu_had_failed = false;
  /// Whether a case of many calls failed in a call after its first.
  bool in_later_call = false;

  /// Records that the case is not judged, although its backend has the kernel.
  Judgement& skip(Verdict new_verdict, std::string_view reason) {
    verdict = new_verdict;
    skipped = true;
    message = std::string(kPassedOver).append(reason);
    return *this;
  }
  bool is_skipped() const { return skipped && !has_run(verdict); }
  /// Whether a time budget, too many timeouts or an interpreter's smaller set left it out.
  bool is_skipped_for_time() const { return verdict == Verdict::unavailable && is_skipped(); }
};

struct AccuracyResult {
  Subject subject;
  std::string level;
  Judgement judgement;
  std::string replay;
  /// Whether a baseline fails it in the same way, or is older than the case.
  bool known = false;

  bool is_new_failure() const { return is_failure(judgement.verdict) && !known; }
};

/// The failures of one operator on one backend that have the same verdict and check.
struct FailureGroup {
  std::int64_t cases = 0;
  /// What they have in common, and their commonest patterns; each may be empty.
  std::string in_common = {};
  std::string patterns = {};
  /// A small failing case, which may have been shrunk from one of them.
  AccuracyResult example;
  /// Where the example is saved, if it is.
  std::string case_file = {};
};

struct Peer {
  std::string name;
  /// Its time over ours: the median of the paired ratios.
  double ratio = 0;
  Verdict verdict = Verdict::pass;
  /// The level that it reached on the same inputs, if that is known.
  std::optional<LevelReached> reaches = {};
};

/// What one call asks of an emulated device.
struct DeviceCosts {
  std::int64_t dma_bytes = 0;
  std::int64_t launches = 0;
  std::int64_t peak_l3_bytes = 0;
  std::int64_t peak_global_scratch_bytes = 0;
};

inline constexpr std::array<std::pair<std::string_view, std::int64_t DeviceCosts::*>, 4> kCostNames{
    {{"dma_bytes", &DeviceCosts::dma_bytes},
     {"launches", &DeviceCosts::launches},
     {"peak_l3_bytes", &DeviceCosts::peak_l3_bytes},
     {"peak_global_scratch_bytes", &DeviceCosts::peak_global_scratch_bytes}}};

struct TimingResult {
  Subject subject;
  std::vector<double> samples;
  double seconds = 0;
  std::int64_t bytes = 0;
  double roofline_fraction = 0;
  /// The arithmetic operations, if they are counted, and whether they are what bounds the time.
  double flops = 0;
  bool is_compute_bound = false;
  /// Present if the time is an emulator's, which has no roofline and no peers.
  std::optional<DeviceCosts> emulated = {};
  /// Whether the cache was emptied before each call.
  bool cold_cache = false;
  std::vector<Peer> peers = {};
  /// Whether the threads kept waiting for a core, so that the figures are not the kernel's.
  bool disturbed = false;
  /// The kernel's time on a case that fits the caches, scaled to this size, as a share of its time
  /// here. Near 1, memory is not what bounds it. It is 0 where it was not measured.
  double in_cache_share = 0;

  double gigabytes_per_second() const { return static_cast<double>(bytes) / seconds / 1e9; }
};

struct CallCost {
  std::string path;
  double seconds = 0;
};

enum class SpeedVerdict : std::uint8_t { slower, inconclusive, faster, same };

constexpr auto names_of(SpeedVerdict /*any*/) {
  return std::to_array<std::string_view>({"slower", "inconclusive", "faster", "same"});
}

/// A ratio of two times, and its confidence interval.
struct Estimate {
  double ratio = 1;
  double low = 1;
  double high = 1;
};

/// The speed of one case in HEAD, against that in BASE.
struct Comparison {
  Subject subject;
  SpeedVerdict verdict = SpeedVerdict::inconclusive;
  /// HEAD's time over BASE's. Absent if the two cannot be set side by side.
  std::optional<Estimate> time = {};
  /// Why it is inconclusive.
  std::string reason = {};
  std::string replay = {};
};

enum class ChangeKind : std::uint8_t {
  vanished,
  less_accurate,
  costlier,
  inconclusive,
  fixed,
  gained
};

constexpr auto names_of(ChangeKind /*any*/) {
  return std::to_array<std::string_view>(
      {"vanished", "less_accurate", "costlier", "inconclusive", "fixed", "gained"});
}

constexpr bool is_regression(ChangeKind kind) {
  return kind < ChangeKind::inconclusive;
}

template <class Enum>
  requires requires(Enum value) { names_of(value); }
constexpr std::string_view name_of(Enum value) {
  return names_of(value)[static_cast<std::size_t>(value)];
}

/// How one case differs from BASE, other than in its speed or by a new failure.
struct Change {
  Subject subject;
  ChangeKind kind = ChangeKind::inconclusive;
  std::string detail = {};
  std::string replay = {};
};

struct Machine {
  std::string cpu;
  std::string simd;
  int threads = 0;
  /// The GPU's name and the emulator's options, each empty unless the run used it.
  std::string gpu = {};
  std::string xpu = {};

  bool operator==(const Machine&) const = default;
};

struct Build {
  std::string version;
  std::string commit;
  std::string compiler;

  bool operator==(const Build&) const = default;
};

/// How much a run could see of a plug-in or a Python function.
struct ExternalKernels {
  bool ran_on_views = false;
  /// No guard surrounds an output that the kernel allocates.
  bool allocates_outputs = false;
  /// Whether it has launched a kernel in Triton's interpreter.
  bool is_interpreted = false;

  ExternalKernels& operator|=(const ExternalKernels& more) {
    ran_on_views |= more.ran_on_views;
    allocates_outputs |= more.allocates_outputs;
    is_interpreted |= more.is_interpreted;
    return *this;
  }
  bool operator==(const ExternalKernels&) const = default;
};

/// What a run was asked to check.
struct Scope {
  /// The operators and types that the user named.
  std::vector<std::string> operators = {};
  std::vector<std::string> dtypes = {};
  /// The user's own backends, by name. If there are any, the run is about them.
  std::map<std::string, ExternalKernels> external = {};

  bool operator==(const Scope&) const = default;
};

/// The circumstances of one run.
struct Origin {
  std::uint64_t seed = 0;
  std::string profile;
  /// A digest of all that the run was asked to do, which its shards share.
  std::string sweep;
  Machine machine;
  Build build;
  int edition = 1;
  Scope scope = {};

  bool operator==(const Origin&) const = default;
};

struct Shard {
  /// From 1.
  int index = 1;
  int count = 1;
};

struct Results {
  /// There is one origin, unless several runs are merged.
  std::vector<Origin> origins = std::vector<Origin>(1);
  Shard shard = {};
  /// False if the run was interrupted, or if a part of it gave no results.
  bool complete = true;
  std::vector<AccuracyResult> accuracy = {};
  std::vector<FailureGroup> failures = {};
  std::vector<TimingResult> timing = {};
  std::vector<CallCost> call_costs = {};
  std::vector<Comparison> comparisons = {};
  std::vector<Change> changes = {};

  Origin& origin() { return origins.front(); }
  const Origin& origin() const { return origins.front(); }
  const Origin& origin_of(const Subject& subject) const { return origins.at(subject.origin); }
};

}  // namespace kernelgate::reports
