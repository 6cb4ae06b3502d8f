// Element-wise work on a list of tensors in one launch. The list travels in the kernel's arguments,
// so nothing is allocated or copied for it.
#pragma once

#include "kernels/cuda/tiles.cuh"

namespace KERNELGATE_CUDA {

template <class T>
struct Member {
  Pointer<const T> from;
  Pointer<T> to;
  std::int64_t elements = 0;
  /// The tiles of this member and of those before it.
  std::int64_t end_tile = 0;
};

/// Calls work(member, tiles, tile) for each tile of each member.
template <class T, std::size_t kCapacity, class Work>
struct OverList {
  Work work;
  int size = 0;
  std::array<Member<T>, kCapacity> members = {};

  __device__ const Member<T>& holder_of(std::int64_t tile) const {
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
    for (std::int64_t tile = blockIdx.x; tile < members[size - 1].end_tile; tile += gridDim.x) {
      const Member<T> member = holder_of(tile);
      const auto tiles = Tiles<kLanes<T>>::over(member.elements, member.from, member.to);
      work(member, tiles, tile - (member.end_tile - tiles.count()));
    }
  }
};

template <class T, std::size_t kCapacity, class MemberAt, class Work>
void launch_members(Stream& stream, std::size_t first, std::size_t end, const MemberAt& member_at,
                    const Work& work) {
  OverList<T, kCapacity, Work> kernel{work};
  std::int64_t tiles = 0;
  for (std::size_t index = first; index < end; ++index) {
    Member<T> member = member_at(index);
    tiles += Tiles<kLanes<T>>{member.elements}.count();
    member.end_tile = tiles;
    kernel.members[kernel.size++] = member;
  }
  if (tiles > 0) stream.launch({blocks_for(tiles, stream.limits())}, kernel);
}

/// One launch takes up to 1,000 members, which fill the 32 KB that arguments may have. A launch
/// copies them all, so short lists have a kernel of their own.
template <class T, class MemberAt, class Work>
void launch_list(Stream& stream, std::size_t size, const MemberAt& member_at, const Work& work) {
  constexpr std::size_t kShort = 64;
  constexpr std::size_t kLong = 1000;
  for (std::size_t first = 0; first < size; first += kLong) {
    if (size - first <= kShort) {
      launch_members<T, kShort>(stream, first, size, member_at, work);
    } else {
      launch_members<T, kLong>(stream, first, std::min(size, first + kLong), member_at, work);
    }
  }
}

}  // namespace KERNELGATE_CUDA
