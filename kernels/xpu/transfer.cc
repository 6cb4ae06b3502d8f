#include "kernels/xpu/transfer.h"

#include "kernels/xpu/lists.h"

namespace kernelgate::xpu {
namespace {

/// DMA does not look at the bits, and every floating-point element is a whole number of these.
using Bits = BFloat16;

struct MoveBits {
  List<Member<Bits>> list;
  Flag flag;
  Transfer if_set;
  Transfer if_clear;

  void operator()(Core& core) const {
    const Transfer chosen = flag.read(core) != 0 ? if_set : if_clear;
    if (chosen == Transfer::none) return;
    Local<Bits> buffer(core, list.tile_size);
    list.for_each(core, [&](const Member<Bits>& member, std::int64_t first, int count) {
      if (chosen == Transfer::zero) {
        for_each_vector(count, [&](At at) { buffer.store(at, 0.0F); });
      } else if (member.from == member.to) {
        return;
      } else {
        buffer.fill(member.from + first, count);
      }
      buffer.drain(member.to + first, count);
    });
  }
};

}  // namespace

void transfer(Driver& driver, std::span<const Tensor> from, std::span<const Tensor> to, Flag flag,
              Transfer if_set, Transfer if_clear) {
  if (!flag.on_device) if_set = if_clear = flag.on_host != 0 ? if_set : if_clear;
  const bool may_zero = if_set == Transfer::zero || if_clear == Transfer::zero;
  const bool may_copy = if_set == Transfer::copy || if_clear == Transfer::copy;
  std::vector<Member<Bits>> members;
  for (std::size_t index = 0; index < from.size(); ++index) {
    const Member<Bits> member{global<Bits>(from[index]), global<Bits>(to[index]),
                              to[index].bytes() / std::int64_t{sizeof(Bits)}};
    if (may_zero || (may_copy && member.from != member.to)) members.push_back(member);
  }
  const auto list = List<Member<Bits>>::upload(driver, std::move(members), sizeof(Bits));
  if (list.tiles == 0) return;
  driver.launch(grid_for(list.tiles, driver.options()), MoveBits{list, flag, if_set, if_clear});
}

}  // namespace kernelgate::xpu
