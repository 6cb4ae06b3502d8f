#include "kernels/cuda/transfer.cuh"

#include "kernels/cuda/lists.cuh"

namespace KERNELGATE_CUDA {
namespace {

/// Every floating-point element is a whole number of these, so one kernel serves all types.
using Bits = std::uint16_t;

struct MoveBits {
  TransferChoice choice;

  __device__ void operator()(const Member<Bits>& member, Tiles<kLanes<Bits>> tiles,
                             std::int64_t tile) const {
    const Transfer chosen = choice.flag.read() != 0 ? choice.if_set : choice.if_clear;
    const auto write = [&](auto at, const auto& pack) {
      store(member.to, at, [&](int lane) { return pack[lane]; });
    };
    if (chosen == Transfer::zero) {
      tiles.visit(tile, [](auto /*at*/) { return Pack<Bits, kLanes<Bits>>{}; }, write);
    } else if (chosen == Transfer::copy && member.from.address() != member.to.address()) {
      tiles.visit(tile, [&](auto at) { return load(member.from, at); }, write);
    }
  }
};

}  // namespace

void transfer(Stream& stream, std::span<const Tensor> from, std::span<const Tensor> to,
              const TransferChoice& choice) {
  const auto may_choose = [&choice](Transfer wanted) {
    if (choice.flag.on_device) return choice.if_set == wanted || choice.if_clear == wanted;
    return (choice.flag.on_host != 0 ? choice.if_set : choice.if_clear) == wanted;
  };
  const auto member_at = [&](std::size_t index) {
    const bool has_work = may_choose(Transfer::zero) ||
                          (may_choose(Transfer::copy) && from[index].data() != to[index].data());
    return Member<Bits>{Pointer<const Bits>(from[index]), Pointer<Bits>(to[index]),
                        has_work ? to[index].bytes() / std::int64_t{sizeof(Bits)} : 0};
  };
  launch_list(stream, from.size(), member_at, MoveBits{choice});
}

}  // namespace KERNELGATE_CUDA
