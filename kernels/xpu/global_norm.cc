// A launch over the list leaves each cluster's sum of squares, and one of a single core adds them
// up.
#include "kernelgate/ops/global_norm.h"

#include "kernels/xpu/lists.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/sums.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct SumListSquares {
  List<Member<T>> list;
  LaunchSum<Wide> squares;

  void operator()(Core& core) const {
    Local<T> buffer(core, list.tile_size);
    Wide sum;
    list.for_each(core, [&](const Member<T>& member, std::int64_t first, int count) {
      buffer.fill(member.from + first, count);
      sum = sum + sum_of_squares(buffer, count);
    });
    squares.add(core, sum);
  }
};

/// For one core.
struct FindNorm {
  LaunchSum<Wide> squares;
  Global<float> norm;
  Global<bool> found_infinite;

  void operator()(Core& core) const {
    const auto value = static_cast<float>(square_root(squares.total(core)));
    put(core, norm, value);
    put(core, found_infinite, !std::isfinite(value));
  }
};

template <class T>
void norm_of_list(Driver& driver, const Call& call) {
  std::vector<Member<T>> members;
  for (const Tensor& x : call.inputs("xs")) {
    members.push_back({global<T>(x), {}, x.elements()});
  }
  const auto list = List<Member<T>>::upload(driver, std::move(members), sizeof(T));
  const auto squares = LaunchSum<Wide>::over(driver, grid_for(list.tiles, driver.options()));
  driver.launch(squares.grid, SumListSquares<T>{list, squares});
  driver.launch(
      {}, FindNorm{squares, output<float>(call, "norm"), output<bool>(call, "found_infinite")});
}

}  // namespace

void add_global_norm(Operators& operators) {
  operators.add_floats(global_norm_schema(),
                       {norm_of_list<float>, norm_of_list<Float16>, norm_of_list<BFloat16>});
}

}  // namespace kernelgate::xpu
