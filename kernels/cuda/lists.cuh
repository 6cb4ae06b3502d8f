// Element-wise work on a list of tensors in one launch. The list travels in the kernel's arguments,
// so nothing is allocated or copied for it.
#pragma once

#include "kernels/cuda/tiles.cuh"

namespace KERNELGATE_CUDA {

/// The usual member of a list. Another kind needs the same `end_tile` and tiles().
template <class T>
struct Member {
  Pointer<const T> from;
  Pointer<T> to;
  std::int64_t elements = 0;
  /// The tiles of this member and of those before it.
  std::int64_t end_tile = 0;

  __host__ __device__ auto tiles() const { return Tiles<kLanes<T>>::over(elements, from, to); }
};

/// Each thread calls its own copy of work(member, tiles, tile) for each of its block's tiles. Work
/// that has kSharedBytes then gets finish(block), with the block's number among all of the list's.
template <class Entry, std::size_t kCapacity, class Work>
struct OverList {
  static constexpr LaunchBounds kBounds = kBoundsOf<Work>;
  static constexpr bool kFinishes = requires { Work::kSharedBytes; };

  Work work;
  std::int64_t first_block = 0;
  int size = 0;
  std::array<Entry, kCapacity> members = {};

  __device__ const Entry& holder_of(std::int64_t tile) const {
    int low = 0;
    for (int high = size - 1; low < high;) {
      const int middle = (low + high) / 2;
      if (members[middle].end_tile > tile) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return members[low];
  }

  __device__ void operator()() const {
    Work own = work;
    for (std::int64_t tile = blockIdx.x; tile < members[size - 1].end_tile; tile += gridDim.x) {
      const Entry member = holder_of(tile);
      const auto tiles = member.tiles();
      own(member, tiles, tile - (member.end_tile - tiles.count()));
    }
    if constexpr (kFinishes) own.finish(first_block + blockIdx.x);
  }
};

/// Returns `first_block` plus the blocks that it launches.
template <std::size_t kCapacity, class MemberAt, class Work>
std::int64_t launch_members(Stream& stream, std::size_t first, std::size_t end,
                            const MemberAt& member_at, const Work& work, std::int64_t first_block) {
  using Kernel = OverList<decltype(member_at(first)), kCapacity, Work>;
  Kernel kernel{work, first_block};
  std::int64_t tiles = 0;
  for (std::size_t index = first; index < end; ++index) {
    auto member = member_at(index);
    tiles += member.tiles().count();
    member.end_tile = tiles;
    kernel.members[kernel.size++] = member;
  }
  Grid grid{blocks_for(tiles, stream.limits())};
  if constexpr (Kernel::kFinishes) grid.shared_bytes = Work::kSharedBytes;
  if (tiles > 0) stream.launch(grid, kernel);
  return first_block + grid.blocks;
}

/// The members that fill the 32 KB that arguments may have: 1,000 of the usual kind.
template <class Entry>
inline constexpr std::size_t kLongestList = 32000 / sizeof(Entry);

template <class Entry>
std::int64_t most_list_blocks(const Stream& stream, std::size_t size) {
  return divide_up(size, kLongestList<Entry>) *
         blocks_for(std::numeric_limits<std::int64_t>::max(), stream.limits());
}

/// A launch copies all the members that it has room for, so short lists have a kernel of their own.
/// Returns the number of blocks.
template <class MemberAt, class Work>
std::int64_t launch_list(Stream& stream, std::size_t size, const MemberAt& member_at,
                         const Work& work) {
  constexpr std::size_t kShort = 64;
  constexpr std::size_t kLong = kLongestList<decltype(member_at(0))>;
  std::int64_t blocks = 0;
  for (std::size_t first = 0; first < size; first += kLong) {
    const std::size_t end = std::min(size, first + kLong);
    blocks = end - first <= kShort
                 ? launch_members<kShort>(stream, first, end, member_at, work, blocks)
                 : launch_members<kLong>(stream, first, end, member_at, work, blocks);
  }
  return blocks;
}

}  // namespace KERNELGATE_CUDA
