#include "bench/throughput.h"

#include <algorithm>
#include <deque>

#include "bench/roofline.h"
#include "kernelgate/error.h"
#include "verify/staged_call.h"

namespace kernelgate::bench {
namespace {

using reports::Verdict;

constexpr double kSecondsPerCase = 0.6;

/// Below this, much of a working set can stay in the caches between calls.
constexpr std::int64_t kCacheable = std::int64_t{64} << 20;

/// Each contender has its own buffers, which the others push out of the cache. An untimed call
/// first brings them back, so that no one's time depends on who ran before.
Timer warmed(const Timer& timer) {
  return [timer] {
    timer();
    return timer();
  };
}

/// Over twice the L2 of any GPU. Reading it leaves no dirty line for the timed call to write back.
constexpr std::int64_t kEvictingBytes = std::int64_t{256} << 20;

Timer chilled(const Timer& timer, Roofline& evictor) {
  return [timer, &evictor] {
    evictor.run();
    return timer();
  };
}

bool ran(Verdict verdict) {
  return verdict == Verdict::pass || verdict == Verdict::fail || verdict == Verdict::advisory;
}

}  // namespace

std::vector<verify::Case> select_timed_cases(const Registry& registry,
                                             const verify::Selection& selection) {
  const Shape large{16384, 2048};
  const bool own_shapes = !selection.shapes.empty();
  std::vector<verify::Case> cases;
  for (const Shape& shape :
       own_shapes ? selection.shapes : std::vector<Shape>{{512, 1024}, large}) {
    if (shape.elements() == 0) throw Error("shape " + to_string(shape) + " has nothing to time");
    const bool headlines_only =
        !own_shapes && shape == large && selection.profile != verify::Profile::full;
    for (const Schema* schema : select_operators(registry, selection)) {
      const verify::Timed& timed = verify::recipe_for(*schema).timed;
      for (const DType dtype : select_dtypes(*schema, selection)) {
        const bool headline = timed.headline && (dtype == DType::f32 || dtype == DType::bf16);
        if (headlines_only && !headline) continue;
        cases.push_back(verify::ordinary_case(*schema, dtype, shape));
        verify::add_options(cases.back().options, timed.options);
      }
    }
  }
  return cases;
}

Measurement check_and_time(const verify::Problem& problem,
                           std::span<const verify::Contender> contenders,
                           const TimingOptions& options) {
  const int threads = options.threads;
  const std::vector<reports::Judgement> judgements = run_and_judge(problem, contenders, threads);
  if (judgements.front().verdict != Verdict::pass) return {judgements.front(), std::nullopt};

  reports::TimingResult timing;
  std::deque<verify::StagedCall> calls;
  std::vector<Timer> timers;
  for (std::size_t index = 0; index < contenders.size(); ++index) {
    if (!ran(judgements[index].verdict)) continue;
    verify::StagedCall& call = calls.emplace_back(problem, contenders[index].backend, threads);
    timers.emplace_back([&call] { return call.time(); });
    if (index > 0)
      timing.peers.push_back({contenders[index].backend->name(), 0, judgements[index].verdict});
  }
  const verify::Timed& timed = verify::recipe_for(*problem.schema).timed;
  // A fill touches only the outputs, which are half of what an out-of-place call holds.
  const std::int64_t working_set =
      calls.front().working_set() / (timed.probe == verify::Probe::fill ? 2 : 1);
  const std::shared_ptr<const Backend>& backend = contenders.front().backend;
  Roofline roofline(backend, timed.probe, working_set, threads);
  std::ranges::move(roofline.timers(), std::back_inserter(timers));
  timing.cold_cache = backend->traits().device != Device::host && !options.warm_cache;
  std::optional<Roofline> evictor;
  if (timing.cold_cache) evictor.emplace(backend, verify::Probe::read, kEvictingBytes, threads);
  for (Timer& timer : timers) {
    if (evictor) {
      timer = chilled(timer, *evictor);
    } else if (working_set < kCacheable) {
      timer = warmed(timer);
    }
  }

  const std::vector<Samples> samples =
      sample_interleaved(std::string(problem.schema->name), timers, kSecondsPerCase);
  timing.samples = samples.front();
  timing.seconds = median(timing.samples);
  timing.bytes = problem.elements() * timed.traffic.per_element(problem.call().dtype());
  for (std::size_t peer = 0; peer < timing.peers.size(); ++peer) {
    timing.peers[peer].ratio = median_ratio(samples[1 + peer], timing.samples);
  }
  const Samples& probe =
      *std::ranges::min_element(std::span(samples).subspan(calls.size()), {}, median);
  timing.roofline_fraction = median_ratio(probe, timing.samples) *
                             static_cast<double>(timing.bytes) /
                             static_cast<double>(roofline.bytes_moved());
  return {judgements.front(), timing};
}

}  // namespace kernelgate::bench
