#include "bench/throughput.h"

#include <algorithm>
#include <deque>

#include "bench/changing_call.h"
#include "bench/disturbance.h"
#include "bench/idle_thread_barrier.h"
#include "kernelgate/error.h"
#include "reports/compare/statistics.h"
#include "verify/execute/external_backend.h"
#include "verify/execute/staged_call.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::bench {
namespace {

using reports::median;
using reports::Verdict;

constexpr double kSecondsPerCase = 0.6;

bool ran(Verdict verdict) {
  return verdict == Verdict::pass || verdict == Verdict::fail || verdict == Verdict::advisory;
}

/// Our own kernels are judged at one level alone.
reports::LevelReached level_reached(const verify::BackendUnderTest& peer,
                                    const reports::Judgement& judgement) {
  if (judgement.reaches) return *judgement.reaches;
  if (judgement.verdict == Verdict::fail) return reports::LevelReached::none;
  return peer.level == verify::Level::strict ? reports::LevelReached::strict
                                             : reports::LevelReached::standard;
}

/// A user's kernel whose outputs are wrong after it gets a failure in `judgements`.
reports::TimingResult time_on_hardware(const verify::CaseInputs& inputs,
                                       std::span<const verify::BackendUnderTest> backends,
                                       std::span<reports::Judgement> judgements,
                                       const TimingOptions& options,
                                       const std::optional<verify::CaseInputs>& in_cache) {
  const int threads = options.run.threads;
  reports::TimingResult timing;
  std::deque<verify::StagedCall> calls;
  std::vector<Timer> timers;
  std::vector<const Backend*> owners;
  for (std::size_t index = 0; index < backends.size(); ++index) {
    if (!ran(judgements[index].verdict)) continue;
    verify::StagedCall& call = calls.emplace_back(inputs, backends[index].backend, threads);
    timers.emplace_back([&call] { return call.time(); });
    const Backend& backend = *backends[index].backend;
    const bool has_threads =
        verify::is_external(backend) && backend.traits().device == Device::host;
    owners.push_back(has_threads ? &backend : nullptr);
    if (index == 0) continue;
    timing.peers.push_back({backend.name(), 0, judgements[index].verdict,
                            level_reached(backends[index], judgements[index])});
  }
  const verify::BenchmarkSpec& timed = inputs.op->benchmark;
  // A fill touches only the outputs, which are half of what an out-of-place call holds.
  const std::int64_t working_set =
      calls.front().working_set() / (timed.probe == verify::Probe::fill ? 2 : 1);
  const std::shared_ptr<const Backend>& backend = backends.front().backend;
  std::optional<ChangingCall> changing;
  if (verify::is_external(*backend)) {
    timers.front() = changing.emplace(inputs, calls.front(), *backend).before(timers.front());
  }
  Roofline roofline(backend_for_probes(backend), timed.probe, working_set, threads);
  std::ranges::move(roofline.timers(), std::back_inserter(timers));
  const std::size_t memory_probes = timers.size() - calls.size();
  const verify::Cost cost = inputs.cost();
  // A GPU's peak depends on which of its units the kernel uses, and is not measured.
  if (backend->traits().device == Device::host) timing.flops = cost.flops;
  const std::size_t arithmetic_timer = timers.size();
  if (timing.flops > 0)
    timers.push_back(roofline.arithmetic_timer(compute_type(inputs.call().dtype())));
  const std::size_t in_cache_timer = timers.size();
  std::optional<verify::StagedCall> cached;
  if (in_cache) {
    cached.emplace(*in_cache, backend, threads);
    timers.emplace_back(
        [&cached] { return std::min({cached->time(), cached->time(), cached->time()}); });
  }

  Conditions conditions(backend, working_set, options);
  timing.cold_cache = conditions.is_cold();
  owners.resize(timers.size());
  IdleThreadBarrier barrier;
  DisturbanceLog log;
  for (std::size_t index = 0; index < timers.size(); ++index) {
    timers[index] =
        barrier.before(log.watching(conditions.applied_to(timers[index])), owners[index]);
  }

  const auto [samples, disturbed] =
      sample_calmly(std::string(inputs.schema().name), timers, kSecondsPerCase, log);
  if (changing) changing->check(backends.front(), options.run, judgements.front());
  timing.disturbed = disturbed;
  timing.samples = samples.front();
  for (std::size_t peer = 0; peer < timing.peers.size(); ++peer) {
    timing.peers[peer].ratio = median_ratio(samples[1 + peer], timing.samples);
  }
  const Samples& probe = *std::ranges::min_element(
      std::span(samples).subspan(calls.size(), memory_probes), {}, median);
  timing.roofline_fraction = median_ratio(probe, timing.samples) * cost.traffic_bytes /
                             static_cast<double>(roofline.bytes_moved());
  if (in_cache) {
    timing.in_cache_share = median_ratio(samples[in_cache_timer], timing.samples) *
                            cost.traffic_bytes / in_cache->cost().traffic_bytes;
  }
  if (timing.flops == 0) return timing;
  const double of_compute = median_ratio(samples[arithmetic_timer], timing.samples) * timing.flops /
                            roofline.flops_done();
  timing.is_compute_bound = of_compute > timing.roofline_fraction;
  timing.roofline_fraction = std::max(timing.roofline_fraction, of_compute);
  return timing;
}

reports::TimingResult time_on_emulator(const verify::CaseInputs& inputs,
                                       const std::shared_ptr<const Backend>& backend) {
  verify::StagedCall call(inputs, backend, 1);
  const Costs costs = backend->costs([&call] { call.run(); });
  const std::array<Timer, 1> timer{[&call] { return call.time(); }};
  return {.samples =
              sample_interleaved(std::string(inputs.schema().name), timer, kSecondsPerCase).front(),
          .emulated = reports::DeviceCosts{costs.dma_bytes, costs.launches, costs.peak_l3_bytes,
                                           costs.peak_global_scratch_bytes}};
}

}  // namespace

std::vector<verify::Case> select_timed_cases(const verify::Operators& operators,
                                             const verify::Selection& selection,
                                             Fidelity fidelity) {
  const Shape large = verify::BenchmarkSpec().large;
  const bool own_shapes = !selection.shapes.empty();
  const std::vector<Shape> usual = fidelity == Fidelity::hardware
                                       ? std::vector<Shape>{{512, 1024}, large}
                                       : std::vector<Shape>{{4096, 1024}};
  std::vector<verify::Case> cases;
  for (const Shape& shape : own_shapes ? selection.shapes : usual) {
    if (shape.elements() == 0) throw Error("shape " + to_string(shape) + " has nothing to time");
    const bool headlines_only =
        !own_shapes && shape == large && selection.sweep.profile != verify::Profile::full;
    for (const verify::Operator* op : select_operators(operators, selection)) {
      const verify::BenchmarkSpec& timed = op->benchmark;
      for (const DType dtype : select_dtypes(*op->schema, selection)) {
        const bool headline = timed.headline && (dtype == DType::f32 || dtype == DType::bf16);
        if (headlines_only && !headline) continue;
        const Shape usual_shape = op->dimensions->nearest(shape == large ? timed.large : shape);
        cases.push_back(verify::ordinary_case(*op, dtype, own_shapes ? shape : usual_shape));
        verify::add_options(cases.back().options, timed.options);
      }
    }
  }
  // With fixed dimensions, the usual shapes all give the same case.
  verify::remove_repeats(cases);
  return cases;
}

std::optional<verify::Case> smaller_case_in_cache(verify::Case description) {
  constexpr double kBeyondCaches = 32 << 20;
  constexpr double kWithinCaches = 1 << 20;
  if (description.shape.rank() < 2 || cost_of(description).traffic_bytes < kBeyondCaches)
    return std::nullopt;
  std::vector extents(description.shape.extents().begin(), description.shape.extents().end());
  while (cost_of(description).traffic_bytes > kWithinCaches) {
    const auto longest = std::max_element(extents.begin(), extents.end() - 1);
    // Each of two threads must still have a row.
    if (longest == extents.end() - 1 || *longest < 4) return std::nullopt;
    *longest /= 2;
    description.shape = Shape(extents);
  }
  return description;
}

Measurement check_and_time(const verify::CaseInputs& inputs,
                           std::span<const verify::BackendUnderTest> backends,
                           const TimingOptions& options,
                           const std::optional<verify::CaseInputs>& in_cache) {
  std::vector<reports::Judgement> judgements = run_and_judge(inputs, backends, options.run);
  if (judgements.front().verdict != Verdict::pass) return {judgements, std::nullopt};
  const std::shared_ptr<const Backend>& backend = backends.front().backend;
  options.run.watch(backend.get());
  reports::TimingResult timing =
      backend->traits().fidelity == Fidelity::hardware
          ? time_on_hardware(inputs, backends, judgements, options, in_cache)
          : time_on_emulator(inputs, backend);
  options.run.watch(nullptr);
  if (judgements.front().verdict != Verdict::pass) return {judgements, std::nullopt};
  timing.seconds = median(timing.samples);
  timing.bytes = static_cast<std::int64_t>(inputs.cost().traffic_bytes);
  return {judgements, timing};
}

}  // namespace kernelgate::bench
