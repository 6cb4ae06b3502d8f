// Three launches: each cluster's sum of squares, the factor, then one multiply per element. A
// factor too small for f32 is applied by the scalar unit, in the wide type.
#include "kernelgate/ops/clip_by_norm.h"
#include "kernels/xpu/operators.h"
#include "kernels/xpu/sums.h"
#include "kernels/xpu/tiles.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct SumSquares {
  Tiles tiles;
  Global<T> x;
  LaunchSum<Wide> squares;

  void operator()(Core& core) const {
    Local<T> buffer(core, tiles.size);
    Wide sum;
    tiles.for_each(core, [&](std::int64_t first, int count) {
      buffer.fill(x + first, count);
      sum = sum + sum_of_squares(buffer, count);
    });
    squares.add(core, sum);
  }
};

/// For one core.
struct FindFactor {
  LaunchSum<Wide> squares;
  float max_norm;
  Global<Wide> factor;

  void operator()(Core& core) const {
    const Wide norm = square_root(squares.total(core));
    put(core, factor, norm <= max_norm ? Wide(1) : max_norm / norm);
  }
};

template <class T>
struct ApplyFactor {
  Tiles tiles;
  Global<T> x;
  Global<T> y;
  Global<Wide> factor;

  void operator()(Core& core) const {
    const Wide wide = fetch(core, factor);
    const auto rounded = static_cast<float>(wide);
    if (rounded == 1 && x == y) return;
    const bool is_ordinary = fits<float>(wide) || std::isnan(rounded);
    const auto multiply = [&](const Vector& values) {
      return is_ordinary ? values * rounded
                         : by_lane([&](int lane) { return values[lane] * wide; });
    };
    rewrite_tiles(core, tiles, x, y, [&](Local<T>& buffer, int count) {
      for_each_vector(count, [&](At at) { buffer.store(at, multiply(buffer.load(at))); });
    });
  }
};

template <class T>
void clip(Driver& driver, const Call& call) {
  const Global<T> x = input<T>(call, "x");
  const Tiles tiles = Tiles::over(driver, call.input("x").elements(), sizeof(T));
  const auto squares = LaunchSum<Wide>::over(driver, tiles.grid(driver));
  const auto factor = driver.scratch<Wide>(1);

  driver.launch(squares.grid, SumSquares<T>{tiles, x, squares});
  driver.launch({}, FindFactor{squares, static_cast<float>(call.real("max_norm")), factor});
  driver.launch(tiles.grid(driver), ApplyFactor<T>{tiles, x, output<T>(call, "y"), factor});
}

}  // namespace

void add_clip_by_norm(Operators& operators) {
  operators.add_floats(clip_by_norm_schema(), {clip<float>, clip<Float16>, clip<BFloat16>});
}

}  // namespace kernelgate::xpu
