// A row is read from memory once, and then from the cache.
// One pass sums the distances from a centre, and their squares. That is accurate only if the centre
// is within σ/4 of the mean, or is the mean rounded to C, so the pass is repeated from a better
// centre until one of these holds. The first centre is 0: most activations need one pass, rows
// with a large mean two or three. A row whose squares leave the range of C takes a slow path.
#include <optional>

#include "kernelgate/ops/layer_norm.h"
#include "kernels/cpu/operators.h"
#include "kernels/ops/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/layer_norm.cc"
#include <hwy/foreach_target.h>

#include "kernels/cpu/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

/// A row's mean is centre + shift: the first is a value of C, and the second is small beside σ.
template <class C>
struct Statistics {
  C centre;
  Wide<C> shift;
  Wide<C> variance;
};

template <class T, class C = Compute<T>>
bool all_equal(const T* x, std::int64_t width, C value) {
  const auto distance = sum_over<C>({0, width}, [=](auto at, auto& sums) HWY_ATTR {
    sums.first += hn::Abs(without_padding(load(x, at) - splat(value), at));
  });
  return distance.first == 0;
}

/// Gives nothing if the row holds a NaN or an infinity, or its squares leave the range of C.
template <class T, class C = Compute<T>>
std::optional<Statistics<C>> measure(const T* x, std::int64_t width) {
  // Each pass gains about 20 bits of the mean, so three reach its nearest value of C.
  constexpr int kMostPasses = 4;
  const Wide<C> share = Wide<C>{1} / static_cast<Wide<C>>(width);
  C centre = 0;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    const auto [sum, squares] = sum_over<C>({0, width}, [=](auto at, auto& sums) HWY_ATTR {
      const Vector<C> distance = without_padding(load(x, at) - splat(centre), at);
      sums.first += distance;
      sums.second = fused(distance, distance, sums.second);
    });
    if (!squares_in_range<C>(squares, width)) {
      if (squares == 0 && all_equal(x, width, centre)) return Statistics<C>{centre, 0, 0};
      break;
    }
    const Wide<C> shift = sum * share;
    const Wide<C> variance = squares * share - shift * shift;
    const auto nearest = static_cast<C>(centre + shift);
    if (16 * shift * shift <= variance || nearest == centre) {
      return Statistics<C>{centre, shift, variance};
    }
    centre = nearest;
  }
  return std::nullopt;
}

template <class T, class C = Compute<T>>
struct Row {
  const T* x;
  Output<T> y;
  const C* scale;
  const C* bias;
  std::int64_t width;
  Wide<C> epsilon;
};

template <class T, class C>
void normalize(Row<T> row, const Statistics<C>& statistics) {
  const Wide<C> inverse_deviation = 1 / std::sqrt(statistics.variance + row.epsilon);
  const C centre = statistics.centre;
  const auto factor = static_cast<C>(inverse_deviation);
  const auto term = static_cast<C>(-statistics.shift * inverse_deviation);
  for_each_vector<C>({0, row.width}, row.y, [=](auto at) HWY_ATTR {
    prefetch(row.x, at, row.width);
    const Vector<C> h = fused(load(row.x, at) - splat(centre), splat(factor), splat(term));
    store(row.y, at, fused(h, load(row.scale, at), load(row.bias, at)));
  });
}

/// The whole of a row in the wide type.
template <class T, class C = Compute<T>>
Statistics<C> normalize_wide(Row<T> row) {
  const auto average = [&row](auto term) {
    WideSum<C> sum;
    for (std::int64_t column = 0; column < row.width; ++column) {
      sum.add(term(widen(row.x[column])));
    }
    return sum.value() / static_cast<Wide<C>>(row.width);
  };
  const auto centre = static_cast<C>(average([](Wide<C> x) { return x; }));
  const Wide<C> shift = average([=](Wide<C> x) { return x - centre; });
  const auto distance = [=](Wide<C> x) { return (x - centre) - shift; };
  const Wide<C> variance = average([=](Wide<C> x) { return distance(x) * distance(x); });
  const Wide<C> inverse_deviation = 1 / std::sqrt(variance + row.epsilon);
  for (std::int64_t column = 0; column < row.width; ++column) {
    const Wide<C> h = distance(widen(row.x[column])) * inverse_deviation;
    row.y.data[column] = narrow<T>(h * row.scale[column] + row.bias[column]);
  }
  return {centre, shift, variance};
}

template <class T>
void forward(Context& context, const Call& call) {
  using C = Compute<T>;
  const Rows rows = normalized_rows(call);
  if (rows.count == 0) return;
  const T* x = call.input("x").data<T>();
  const auto [scale_buffer, bias_buffer] = scratch<C, C>(context, rows.width, rows.width);
  const Row<T> first{x,
                     output_to<T>(context, call.output("y"), x),
                     columns_in_compute_type<T>(call.inputs("scale"), rows.width, 1, scale_buffer),
                     columns_in_compute_type<T>(call.inputs("bias"), rows.width, 0, bias_buffer),
                     rows.width,
                     call.real("epsilon")};
  C* mean = call.output("mean").data<C>();
  C* variance = call.output("variance").data<C>();

  parallel_tasks(context, rows.count, rows.count * rows.width, [&](Interval own) HWY_ATTR {
    for (std::int64_t index = own.begin; index < own.end; ++index) {
      Row<T> row = first;
      row.x += index * rows.width;
      row.y.data += index * rows.width;
      const std::optional<Statistics<C>> measured = measure(row.x, rows.width);
      if (measured) normalize(row, *measured);
      const Statistics<C> statistics = measured ? *measured : normalize_wide(row);
      mean[index] = narrow<C>(statistics.centre + statistics.shift);
      variance[index] = narrow<C>(statistics.variance);
    }
  });
}

void add_kernels(Backend& backend) {
  add_float_kernels(backend, layer_norm_schema(),
                    {forward<float>, forward<double>, forward<Float16>, forward<BFloat16>});
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void kernelgate::cpu::add_layer_norm(Backend& backend, Target target) {
  KERNELGATE_ON_TARGET(target, add_kernels)(backend);
}
#endif
