// The probes on a GPU. The first way is the kernels' own loop. So that a slow loop cannot flatter
// them, the second is the CUDA runtime's fill or copy, or else a block for every tile.
#include "bench/probes.h"
#include "kernels/cuda/tiles.cuh"

namespace KERNELGATE_CUDA {
namespace {

using verify::Probe;
using Word = std::uint32_t;

template <Probe kProbe>
struct MoveWords {
  Tiles<kLanes<Word>> tiles;
  Pointer<const Word> from;
  Pointer<Word> to;

  __device__ void operator()() const {
    Word seen = 0;
    tiles.for_each(
        [&](auto at) {
          return kProbe == Probe::fill ? Pack<Word, kLanes<Word>>{} : load(from, at);
        },
        [&]([[maybe_unused]] auto at, const auto& pack) {
          if constexpr (kProbe == Probe::read) {
            seen |= pack[0] | pack[1] | pack[2] | pack[3];
          } else {
            store(to, at,
                  [&](int lane) { return kProbe == Probe::update ? ~pack[lane] : pack[lane]; });
          }
        });
    // This store might happen, so the compiler cannot drop the loads.
    if (seen == 1) to.write(0, seen);
  }
};

}  // namespace

void run_probe(Context& context, Probe probe, const Tensor& memory, bool second_way) {
  Stream stream(context);
  const std::int64_t bytes = memory.bytes() / (probe == Probe::copy ? 2 : 1);
  const std::int64_t words = bytes / std::int64_t{sizeof(Word)};
  const Pointer<Word> to(memory);
  const Pointer<const Word> from = probe == Probe::copy ? to + words : to;
  const auto tiles = Tiles<kLanes<Word>>::over(words, from, to);
  const Grid grid = second_way ? Grid{tiles.count()} : tiles.grid(stream);
  switch (probe) {
    case Probe::read:
      return stream.launch(grid, MoveWords<Probe::read>{tiles, from, to});
    case Probe::fill:
      if (second_way) return stream.zero(memory.data(), bytes);
      return stream.launch(grid, MoveWords<Probe::fill>{tiles, from, to});
    case Probe::copy:
      if (second_way) return stream.copy(memory.data(), from.address(), bytes);
      return stream.launch(grid, MoveWords<Probe::copy>{tiles, from, to});
    case Probe::update:
      return stream.launch(grid, MoveWords<Probe::update>{tiles, from, to});
  }
}

}  // namespace KERNELGATE_CUDA
