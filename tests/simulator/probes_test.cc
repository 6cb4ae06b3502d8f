// A probe that skipped bytes would raise the roofline, and one that moved more would lower it.
#include "bench/probes.h"

#include <gmock/gmock.h>

#include <numeric>

#include "kernels/cuda/sim/backend.h"
#include "tests/support/tensors.h"

namespace kernelgate::testing {
namespace {

using verify::Probe;
using Words = std::vector<std::int64_t>;

Words after(Probe probe, Words words, bool second_way) {
  Context context(make_cuda_sim_backend());
  const Tensor on_host = Tensor::view(words.data(), {std::ssize(words)});
  const Tensor memory = upload(context.backend(), on_host);
  cuda_sim::run_probe(context, probe, memory, second_way);
  context.backend().copy(memory, on_host);
  return words;
}

TEST(GpuProbes, MoveEachByteOnce) {
  // An odd number of pages, and more tiles than the grid has blocks.
  Words words(301 * 512);
  std::iota(words.begin(), words.end(), 2);
  Words copied = words;
  std::copy(words.begin() + std::ssize(words) / 2, words.end(), copied.begin());
  Words inverted = words;
  std::ranges::transform(words, inverted.begin(), std::bit_not());
  for (const bool second_way : {false, true}) {
    EXPECT_TRUE(after(Probe::fill, words, second_way) == Words(words.size()));
    EXPECT_TRUE(after(Probe::copy, words, second_way) == copied);
    EXPECT_TRUE(after(Probe::update, words, second_way) == inverted);
    // The read leaves a mark only if all that a thread has seen is a lone 1.
    Words last_is_one(words.size());
    last_is_one.back() = 1;
    EXPECT_EQ(after(Probe::read, last_is_one, second_way).front(), 1);
  }
}

}  // namespace
}  // namespace kernelgate::testing
