// One launch over the whole list. The check is on each result as it lies in local memory, already
// rounded to T. Cores that find an overflow all write the same byte.
#include "kernelgate/ops/check_finite_and_unscale.h"
#include "kernels/xpu/lists.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct Unscale {
  List<Member<T>> list;
  Global<float> scale;
  Global<bool> found_infinite;

  void operator()(Core& core) const {
    const Vector divisor = fetch(core, scale);
    bool found = false;
    Local<T> buffer(core, list.tile_size);
    list.for_each(core, [&](const Member<T>& member, std::int64_t first, int count) {
      buffer.fill(member.from + first, count);
      for_each_vector(count, [&](At at) {
        buffer.store(at, buffer.load(at) / divisor);
        found = found || !all(is_finite(buffer.load(at)));
      });
      buffer.drain(member.to + first, count);
    });
    if (found) put(core, found_infinite, true);
  }
};

template <class T>
void unscale(Driver& driver, const Call& call) {
  const std::span<const Tensor> xs = call.inputs("xs");
  const std::span<const Tensor> ys = call.outputs("ys");
  std::vector<Member<T>> members(xs.size());
  for (std::size_t index = 0; index < xs.size(); ++index) {
    members[index] = {global<T>(xs[index]), global<T>(ys[index]), xs[index].elements()};
  }
  const auto list = List<Member<T>>::upload(driver, std::move(members), sizeof(T));
  const auto found_infinite = output<bool>(call, "found_infinite");
  driver.upload<bool>(std::array{false}, found_infinite);
  driver.launch(grid_for(list.tiles, driver.options()),
                Unscale<T>{list, input<float>(call, "scale"), found_infinite});
}

}  // namespace

void add_check_finite_and_unscale(Operators& operators) {
  operators.add_floats(check_finite_and_unscale_schema(),
                       {unscale<float>, unscale<Float16>, unscale<BFloat16>});
}

}  // namespace kernelgate::xpu
