#include "reports/model/records.h"

#include <fmt/format.h>

#include <cmath>

#include "reports/model/shards.h"
#include "reports/model/summary.h"

namespace kernelgate::reports {
namespace {

void expect_positive(Archive& archive, std::string_view key, double value) {
  archive.expect(key, std::isfinite(value) && value > 0, "a positive number");
}

/// A peer is an entry in each of three objects, under its name.
void describe_peers(Archive& archive, std::vector<Peer>& peers) {
  std::map<std::string, double> ratios;
  archive.optional("peers", ratios);
  for (const auto& [name, ratio] : ratios) {
    peers.push_back({name, ratio, Verdict::unavailable});
  }
  for (Peer& peer : peers) {
    auto& [name, ratio, verdict, reaches] = peer;
    // Clang before 16 cannot capture a structured binding.
    const auto in = [&archive, &peer](std::string_view object, auto& value, bool is_written) {
      if (archive.has(object, is_written)) {
        archive.at(object, [&] { archive.optional(peer.name, value); });
      }
    };
    in("peers", ratio, true);
    in("peer_verdicts", verdict, true);
    in("peer_levels", reaches, reaches.has_value());
    expect_positive(archive, "peers", ratio);
  }
}

void describe_format(Archive& archive) {
  if (!archive.has("format", true)) {
    throw std::runtime_error("it is not a result file, such as --json writes");
  }
  std::int64_t format = kResultFormat;
  archive.required("format", format);
  if (format == kResultFormat) return;
  throw std::runtime_error(
      fmt::format("it has format {}, and this kernelgate reads format {}{}", format, kResultFormat,
                  format > kResultFormat ? ". It takes a newer kernelgate" : ""));
}

void describe_shard(Archive& archive, Shard& shard) {
  std::string text = to_string(shard);
  archive.required("shard", text);
  const std::optional<Shard> parsed = parse_shard(text);
  archive.expect("shard", parsed.has_value(), "of the form I/N");
  shard = parsed.value_or(shard);
}

void require_known_origins(const Results& results) {
  const auto require = [last = results.origins.size() - 1](const Subject& subject) {
    if (subject.origin <= last) return;
    throw std::runtime_error(
        fmt::format("in {}, origin is not a whole number from 0 to {}", subject.id, last));
  };
  std::ranges::for_each(results.accuracy, require, &AccuracyResult::subject);
  std::ranges::for_each(results.timing, require, &TimingResult::subject);
  std::ranges::for_each(results.comparisons, require, &Comparison::subject);
  std::ranges::for_each(results.changes, require, &Change::subject);
  for (const FailureGroup& group : results.failures) {
    require(group.example.subject);
  }
}

}  // namespace

void describe(Archive& archive, Subject& subject) {
  auto& [id, op, backend, dtype, shape, origin, definition, allow, edition, is_seeded, is_evidence,
         file, module] = subject;
  archive.required("id", id);
  archive.required("op", op);
  archive.required("backend", backend);
  archive.required("dtype", dtype);
  archive.required("shape", shape);
  archive.optional("origin", origin, origin != 0);
  archive.optional("definition", definition, !definition.empty());
  archive.optional("allow", allow, !allow.empty());
  archive.optional("edition", edition, edition > 1);
  archive.optional("seeded", is_seeded, is_seeded);
  archive.optional("evidence", is_evidence, is_evidence);
  archive.optional("file", file, !file.empty());
  archive.optional("module", module, !module.empty());
}

void describe(Archive& archive, WorstElement& worst) {
  auto& [output, index, got, expected, ulps, limit_used, pattern] = worst;
  archive.required("output", output);
  archive.required("index", index);
  archive.required("got", got);
  archive.required("expected", expected);
  archive.required("ulps", ulps);
  archive.required("limit_used", limit_used);
  archive.required("pattern", pattern);
}

void describe(Archive& archive, WrongElements& wrong) {
  auto& [not_finite, finite, limit_used] = wrong;
  archive.required("not_finite", not_finite);
  archive.required("finite", finite);
  archive.required("limit_used", limit_used);
}

void describe(Archive& archive, ExactRegion& region) {
  auto& [first, extents] = region;
  archive.required("first", first);
  archive.required("extents", extents);
}

void describe(Archive& archive, ScreenedOutput& output) {
  auto& [elements, exact_elements, exact_regions] = output;
  archive.required("elements", elements);
  archive.required("exact_elements", exact_elements);
  archive.required("exact_regions", exact_regions);
}

void describe(Archive& archive, ErrorMap& map) {
  auto& [output, rows] = map;
  archive.required("output", output);
  archive.required("rows", rows);
  const auto is_digits = [](const std::string& row) {
    return row.find_first_not_of("0123456789") == std::string::npos;
  };
  archive.expect("rows", std::ranges::all_of(rows, is_digits), "a list of texts of digits");
}

void describe(Archive& archive, Judgement& judgement) {
  auto& [verdict, check, reaches, repeatable, limit_used, max_ulp, margin_used, k_needed,
         sampled_used, unjudged_elements, screened, sensitivity, error_map, wrong_elements, worst,
         wrong_outputs, unchecked, zero_outputs, vacuous_outputs, message, skipped, gpu_had_failed,
         in_later_call] = judgement;
  archive.required("verdict", verdict);
  archive.required("limit_used", limit_used);
  archive.required("max_ulp", max_ulp);
  archive.optional("margin_used", margin_used);
  archive.optional("check", check, verdict == Verdict::fail);
  archive.optional("reaches", reaches);
  archive.optional("repeatable", repeatable, !repeatable);
  archive.optional("k_needed", k_needed, !k_needed.empty());
  archive.optional("sampled_used", sampled_used);
  archive.optional("unjudged_elements", unjudged_elements, unjudged_elements > 0);
  archive.optional("screened", screened, !screened.empty());
  archive.optional("sensitivity", sensitivity, !sensitivity.empty());
  archive.optional("error_map", error_map);
  archive.optional("wrong_elements", wrong_elements, worst.has_value());
  archive.optional("worst", worst);
  archive.optional("wrong_outputs", wrong_outputs, !wrong_outputs.empty());
  archive.optional("unchecked", unchecked, !unchecked.empty());
  archive.optional("zero_outputs", zero_outputs, !zero_outputs.empty());
  archive.optional("vacuous_outputs", vacuous_outputs, !vacuous_outputs.empty());
  archive.optional("message", message, !message.empty());
  archive.optional("skipped", skipped, judgement.is_skipped());
  archive.optional("gpu_had_failed", gpu_had_failed, gpu_had_failed);
  archive.optional("in_later_call", in_later_call, in_later_call);
}

void describe(Archive& archive, AccuracyResult& result) {
  auto& [subject, level, judgement, replay, known] = result;
  describe(archive, subject);
  archive.required("level", level);
  describe(archive, judgement);
  archive.required("replay", replay);
  archive.optional("known", known, known);
}

void describe(Archive& archive, FailureGroup& group) {
  auto& [cases, in_common, patterns, example, case_file] = group;
  archive.required("cases", cases);
  archive.required("in_common", in_common);
  archive.required("patterns", patterns);
  archive.required("example", example);
  archive.nullable("case_file", case_file, !case_file.empty());
}

void describe(Archive& archive, KernelLevel& level) {
  auto& [backend, op, dtype, reaches] = level;
  archive.required("op", op);
  archive.required("backend", backend);
  archive.required("dtype", dtype);
  archive.required("reaches", reaches);
}

void describe(Archive& archive, DeviceCosts& costs) {
  static_assert(sizeof(DeviceCosts) == kCostNames.size() * sizeof(std::int64_t));
  for (const auto& [name, member] : kCostNames) {
    archive.required(name, costs.*member);
  }
}

void describe(Archive& archive, TimingResult& timing) {
  auto& [subject, samples, seconds, bytes, roofline_fraction, flops, is_compute_bound, emulated,
         cold_cache, peers, disturbed, in_cache_share] = timing;
  describe(archive, subject);
  archive.required("seconds", seconds);
  expect_positive(archive, "seconds", seconds);
  archive.optional("samples", samples);
  const auto is_time = [](double sample) { return std::isfinite(sample) && sample > 0; };
  archive.expect("samples", std::ranges::all_of(samples, is_time), "a list of positive numbers");
  archive.required("bytes", bytes);
  bool is_emulated = emulated.has_value();
  archive.nullable("roofline_fraction", roofline_fraction, !is_emulated);
  archive.optional("flops", flops, flops > 0);
  archive.optional("compute_bound", is_compute_bound, flops > 0);
  archive.optional("emulated", is_emulated);
  if (is_emulated) {
    archive.optional("costs", emulated ? *emulated : emulated.emplace());
  } else {
    expect_positive(archive, "roofline_fraction", roofline_fraction);
  }
  archive.optional("cold_cache", cold_cache);
  describe_peers(archive, peers);
  archive.optional("disturbed", disturbed, disturbed);
  archive.optional("in_cache_share", in_cache_share, in_cache_share > 0);
}

void describe(Archive& archive, CallCost& cost) {
  auto& [path, seconds] = cost;
  archive.required("path", path);
  archive.required("seconds", seconds);
}

void describe(Archive& archive, Estimate& estimate) {
  auto& [ratio, low, high] = estimate;
  archive.required("ratio", ratio);
  archive.required("low", low);
  archive.required("high", high);
}

void describe(Archive& archive, Comparison& comparison) {
  auto& [subject, verdict, time, reason, replay] = comparison;
  describe(archive, subject);
  archive.required("verdict", verdict);
  if (archive.has("ratio", time.has_value())) describe(archive, time ? *time : time.emplace());
  archive.optional("reason", reason, !reason.empty());
  archive.optional("replay", replay, !replay.empty());
}

void describe(Archive& archive, Change& change) {
  auto& [subject, kind, detail, replay] = change;
  describe(archive, subject);
  archive.required("kind", kind);
  archive.required("detail", detail);
  archive.optional("replay", replay, !replay.empty());
}

void describe(Archive& archive, Machine& machine) {
  auto& [cpu, simd, threads, gpu, xpu] = machine;
  archive.required("cpu", cpu);
  archive.required("simd", simd);
  archive.required("threads", threads);
  archive.nullable("gpu", gpu, !gpu.empty());
  archive.nullable("xpu", xpu, !xpu.empty());
}

void describe(Archive& archive, Build& build) {
  auto& [version, commit, compiler] = build;
  archive.required("version", version);
  archive.required("commit", commit);
  archive.required("compiler", compiler);
}

void describe(Archive& archive, ExternalKernels& kernels) {
  auto& [ran_on_views, allocates_outputs, is_interpreted] = kernels;
  archive.required("ran_on_views", ran_on_views);
  archive.required("allocates_outputs", allocates_outputs);
  archive.optional("interpreted", is_interpreted, is_interpreted);
}

void describe(Archive& archive, Scope& scope) {
  auto& [operators, dtypes, external] = scope;
  archive.optional("operators", operators, !operators.empty());
  archive.optional("dtypes", dtypes, !dtypes.empty());
  archive.optional("external", external, !external.empty());
}

void describe(Archive& archive, Origin& origin) {
  auto& [seed, profile, sweep, machine, build, edition, scope] = origin;
  archive.required("seed", seed);
  archive.required("profile", profile);
  archive.optional("sweep", sweep);
  archive.required("machine", machine);
  archive.required("build", build);
  archive.optional("edition", edition, edition > 1);
  archive.optional("scope", scope, scope != Scope());
}

void describe(Archive& archive, Results& results) {
  auto& [origins, shard, complete, accuracy, failures, timing, call_costs, comparisons, changes] =
      results;
  describe_format(archive);
  describe(archive, origins.front());
  std::vector<Origin> others(origins.begin() + 1, origins.end());
  archive.optional("other_origins", others);
  if (archive.is_reading()) origins.insert(origins.end(), others.begin(), others.end());
  describe_shard(archive, shard);
  archive.required("complete", complete);
  archive.required("accuracy", accuracy);
  archive.optional("failures", failures);
  if (!archive.is_reading()) {
    // It follows from `accuracy`, and is there for other programs.
    std::vector<KernelLevel> levels = kernel_levels(accuracy);
    archive.required("levels", levels);
  }
  archive.required("timing", timing);
  archive.optional("call_costs", call_costs);
  archive.optional("comparisons", comparisons);
  archive.optional("changes", changes);
  require_known_origins(results);
}

}  // namespace kernelgate::reports
