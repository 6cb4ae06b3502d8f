// The probes on the CPU's widest vectors. The second way streams its stores, or reads four runs.
#include "bench/probes.h"
#include "kernels/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/host_probes.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/loops-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

using Word = std::uint64_t;

/// Reads `range` as several runs side by side, which some CPUs fetch faster than one.
template <std::int64_t kRuns>
void read_words(Word* words, Interval range) {
  const std::int64_t length = range.size() / kRuns;
  Vector<Word> seen = hn::Zero(Tag<Word>());
  for (std::int64_t index = range.begin; index < range.begin + length; index += kLanes<Word>) {
    for (std::int64_t run = 0; run < kRuns; ++run) {
      seen = hn::Or(seen, hn::Load(Tag<Word>(), words + index + run * length));
    }
  }
  // The store keeps the loads alive.
  hn::Store(seen, Tag<Word>(), words + range.begin);
}

void move_words(const Context& context, verify::Probe probe, const Tensor& memory,
                bool second_way) {
  Word* words = memory.data<Word>();
  const std::int64_t count = memory.elements() / (probe == verify::Probe::copy ? 2 : 1);
  const Output<Word> output{words, second_way};
  parallel_elements(context, count, [&](Interval range) HWY_ATTR {
    switch (probe) {
      case verify::Probe::read:
        (second_way ? read_words<4> : read_words<1>)(words, range);
        break;
      case verify::Probe::fill:
        fill_with_zeros(output, range);
        break;
      case verify::Probe::copy:
        copy(words + count, output, range);
        break;
      case verify::Probe::update:
        generate(output, range,
                 [=](auto at) HWY_ATTR { return hn::Not(load_lanes(Tag<Word>(), words, at)); });
        break;
    }
  });
}

/// Enough independent chains to fill two units whose latency is five cycles.
template <class Real, std::size_t... kChains>
double multiply_add_chains(std::index_sequence<kChains...> /*chains*/) {
  constexpr std::int64_t kRounds = 1 << 18;
  // The compiler can neither know the factor nor drop the result.
  volatile Real opaque = 0.5;
  const Vector<Real> half = hn::Set(Tag<Real>(), opaque);
  std::array values{hn::Set(Tag<Real>(), opaque + kChains)...};
  for (std::int64_t round = 0; round < kRounds; ++round) {
    ((values[kChains] = hn::MulAdd(values[kChains], half, half)), ...);
  }
  opaque = (hn::GetLane(values[kChains]) + ...);
  return 2.0 * kRounds * sizeof...(kChains) * kLanes<Real>;
}

double multiply_adds(const Context& context, DType compute) {
  constexpr std::make_index_sequence<12> kChains;
  double flops = 0;
#pragma omp parallel num_threads(context.options().threads) reduction(+ : flops)
  flops += compute == DType::f64 ? multiply_add_chains<double>(kChains)
                                 : multiply_add_chains<float>(kChains);
  return flops;
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void kernelgate::cpu::run_probe(Context& context, verify::Probe probe, const Tensor& memory,
                                bool second_way) {
  static const auto move = KERNELGATE_ON_TARGET(find_target({}), move_words);
  move(context, probe, memory, second_way);
}

double kernelgate::cpu::run_multiply_adds(const Context& context, DType compute) {
  static const auto run = KERNELGATE_ON_TARGET(find_target({}), multiply_adds);
  return run(context, compute);
}
#endif
