// What a run found. docs/files.md describes the same fields as they stand in a result file.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernelgate::reports {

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

constexpr std::string_view name_of(Verdict verdict) {
  return kVerdictNames[static_cast<std::size_t>(verdict)];
}

constexpr bool is_failure(Verdict verdict) {
  return verdict == Verdict::fail || verdict == Verdict::crash || verdict == Verdict::timeout;
}

constexpr bool has_run(Verdict verdict) {
  return verdict != Verdict::unsupported && verdict != Verdict::unavailable;
}

/// Starts the message of a case that did not run although its backend has the kernel.
inline constexpr std::string_view kPassedOver = "passed over: ";

/// Which check gave the verdict `fail`.
enum class Check : std::uint8_t { values, bounds, inputs, repeat, rounding_bias, mask_statistics };

constexpr std::string_view name_of(Check check) {
  constexpr std::array<std::string_view, 6> kNames{"values", "bounds",        "inputs",
                                                   "repeat", "rounding_bias", "mask_statistics"};
  return kNames[static_cast<std::size_t>(check)];
}

/// The highest level that nothing fails at.
enum class Reach : std::uint8_t { none, standard, strict };

constexpr std::string_view name_of(Reach reach) {
  constexpr std::array<std::string_view, 3> kNames{"none", "standard", "strict"};
  return kNames[static_cast<std::size_t>(reach)];
}

/// Starts the id of a case file, whose path follows.
inline constexpr std::string_view kFilePrefix = "file:";

/// One case on one backend.
struct Subject {
  std::string id;
  std::string op;
  std::string backend;
  std::string dtype;
  std::vector<std::int64_t> shape;
};

/// The element that is furthest outside its limit. The values are text, which holds any exactly.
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

struct Judgement {
  Verdict verdict = Verdict::pass;
  Check check = Check::values;
  /// Present for an outside kernel that ran, which is judged at both levels.
  std::optional<Reach> reaches = {};
  /// False if a second run gave other bits.
  bool repeatable = true;
  /// The largest error over its limit, and in ULPs, among the elements that the level judges.
  double limit_used = 0;
  double max_ulp = 0;
  /// For each output, the smallest K that would have passed `strict`.
  std::map<std::string, double> k_needed = {};
  std::int64_t wrong_elements = 0;
  std::optional<WorstElement> worst = {};
  std::vector<std::string> unchecked = {};
  std::string message = {};
};

struct AccuracyResult {
  Subject subject;
  std::string level;
  Judgement judgement;
  std::string replay;
};

/// The failures of one operator on one backend that have the same verdict and check.
struct FailureGroup {
  std::int64_t cases = 0;
  /// What they have in common, and their commonest patterns; each may be empty.
  std::string in_common = {};
  std::string patterns = {};
  /// A small one, which may have been shrunk from them.
  AccuracyResult example;
  /// Where the example is saved, if it is.
  std::string case_file = {};
};

struct Peer {
  std::string name;
  /// Its time over ours: the median of the paired ratios.
  double ratio = 0;
  Verdict verdict = Verdict::pass;
};

/// What one call asks of an emulated device.
struct DeviceCosts {
  std::int64_t dma_bytes = 0;
  std::int64_t launches = 0;
  std::int64_t peak_l3_bytes = 0;
  std::int64_t peak_global_scratch_bytes = 0;
};

struct TimingResult {
  Subject subject;
  std::vector<double> samples;
  double seconds = 0;
  std::int64_t bytes = 0;
  double roofline_fraction = 0;
  /// Present if the time is an emulator's, which has no roofline and no peers.
  std::optional<DeviceCosts> emulated = {};
  /// Whether the cache was emptied before each call.
  bool cold_cache = false;
  std::vector<Peer> peers = {};
};

struct CallCost {
  std::string path;
  double seconds = 0;
};

struct Machine {
  std::string cpu;
  std::string simd;
  int threads = 0;
  /// The GPU's name and the emulator's options, each empty unless the run used it.
  std::string gpu = {};
  std::string xpu = {};
};

struct Results {
  std::uint64_t seed = 0;
  std::string profile;
  Machine machine;
  /// False if the run was interrupted.
  bool complete = true;
  std::vector<AccuracyResult> accuracy = {};
  std::vector<FailureGroup> failures = {};
  std::vector<TimingResult> timing = {};
  std::vector<CallCost> call_costs = {};
};

}  // namespace kernelgate::reports
