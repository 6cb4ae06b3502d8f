#include "bench/roofline.h"

#include <cstring>

#include "kernels/cpu/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/roofline.cc"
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
        for_each_vector<Word>(range, [=](auto at) HWY_ATTR {
          store_lanes(output, at, hn::Not(load_lanes(Tag<Word>(), words, at)));
        });
        break;
    }
  });
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::cpu {
namespace {

auto best_mover() {
  return KERNELGATE_ON_TARGET(find_target({}), move_words);
}

}  // namespace
}  // namespace kernelgate::cpu

namespace kernelgate::bench {

Roofline::Roofline(verify::Probe probe, std::int64_t working_set, int threads)
    : probe_(probe), context_(make_cpu_backend(), {.threads = threads}) {
  // Whole pages, so that every run of every thread is made of whole vectors.
  constexpr std::int64_t kWordsPerPage = 512;
  const std::int64_t pages = cpu::pieces_of(working_set, 8 * kWordsPerPage);
  memory_ = Tensor(DType::i64, {pages * kWordsPerPage});
  std::memset(memory_.data(), 0x5A, memory_.bytes());
}

std::vector<Timer> Roofline::timers() {
  std::vector<Timer> ways;
  for (const bool second_way : {false, true}) {
    ways.emplace_back([this, second_way, move = cpu::best_mover()] {
      return context_.backend().time(context_,
                                     [&] { move(context_, probe_, memory_, second_way); });
    });
  }
  return ways;
}

std::int64_t Roofline::bytes_moved() const {
  return memory_.bytes() * (probe_ == verify::Probe::update ? 2 : 1);
}

}  // namespace kernelgate::bench
#endif
