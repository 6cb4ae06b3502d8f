#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

template <class Real>
struct Moments {
  Real mean = 0;
  /// What the mean is short by.
  Real rest = 0;
  Real variance = 0;
};

/// A copy of scale that is made again only when its address or its type changes.
struct PackedScale {
  const void* address = nullptr;
  TensorType type;
  std::vector<long double> values;

  const std::vector<long double>& of(const Tensor& scale) {
    if (scale.data() != address || scale.type() != type)
      *this = {scale.data(), scale.type(), KernelBehavior().load<long double>(scale)};
    return values;
  }
};

struct LayerNorm {
  enum class Method : std::uint8_t { two_passes, welford, mean_of_squares };
  enum class Epsilon : std::uint8_t { inside, in_storage, outside_root, ignored };

  KernelBehavior behavior = {};
  Method method = Method::two_passes;
  Epsilon epsilon = Epsilon::inside;
  bool divides = false;
  bool times_inverse_n = false;
  bool rounds_h_to_storage = false;
  bool over_n_minus_1 = false;
  bool inverse_n_in_f32 = false;
  bool counts_padding = false;
  bool variance_in_compute = false;
  bool mean_in_storage = false;
  bool negative_axis_is_last = false;
  bool rereads_for_statistics = false;
  std::int64_t width_without_bias = 0;
  std::shared_ptr<PackedScale> packed = {};

  template <class Real>
  static Moments<Real> by_welford(std::span<const Real> x) {
    constexpr std::size_t kBlock = 4096;
    Moments<Real> all;
    for (std::size_t first = 0; first < x.size(); first += kBlock) {
      Moments<Real> part;
      Real count = 0;
      for (const Real value : x.subspan(first, std::min(kBlock, x.size() - first))) {
        const Real step = value - part.mean;
        part.mean += step / ++count;
        part.variance += step * (value - part.mean);
      }
      const Real step = part.mean - all.mean;
      const Real share = count / (static_cast<Real>(first) + count);
      all.mean += step * share;
      all.variance +=
          part.variance + (first == 0 ? 0 : step * step * share * static_cast<Real>(first));
    }
    all.variance /= static_cast<Real>(x.size());
    return all;
  }

  template <class Real>
  Moments<Real> moments_of(std::span<const Real> x, DType dtype) const {
    if (method == Method::welford) return by_welford(x);
    const auto count = static_cast<Real>(x.size());
    const auto average = [&](auto term) {
      const Real sum = behavior.sum(x.size(), [&](std::size_t index) { return term(x[index]); });
      if (times_inverse_n) return sum * (1 / count);
      return inverse_n_in_f32 ? sum * static_cast<float>(1 / count) : sum / count;
    };
    Moments<Real> row{average([](Real value) { return value; })};
    if (method == Method::mean_of_squares) {
      row.variance = average([](Real value) { return value * value; }) - row.mean * row.mean;
      return row;
    }
    if (!behavior.plain && std::isfinite(row.mean)) {
      row.rest = average([&](Real value) { return value - row.mean; });
    }
    if (mean_in_storage) row = {narrowed(dtype, row.mean)};
    row.variance = average([&](Real value) {
      const Real distance = value - row.mean - row.rest;
      return distance * distance;
    });
    if (counts_padding)
      row.variance += static_cast<Real>(-x.size() % 16) * row.mean * row.mean / count;
    if (over_n_minus_1 && count > 1) row.variance *= count / (count - 1);
    if (variance_in_compute) row.variance = narrowed(compute_type(dtype), row.variance);
    return row;
  }

  template <class Real>
  Real deviation(Real variance, const Call& call) const {
    const Real given = call.real("epsilon");
    if (epsilon == Epsilon::in_storage) return std::sqrt(variance + narrowed(call.dtype(), given));
    if (epsilon == Epsilon::outside_root) return std::sqrt(variance) + given;
    return std::sqrt(variance + (epsilon == Epsilon::ignored ? Real(1e-5F) : given));
  }

  template <class Real>
  void run(const Call& call) const {
    const DType dtype = call.dtype();
    const Rows rows = normalized_rows(call);
    if (negative_axis_is_last && call.integer("begin_norm_axis") < -1) {
      // It then writes statistics for more rows than there are.
      run<Real>(Call(call).set_attribute("begin_norm_axis", -1));
      return;
    }
    std::vector<Real> scale = behavior.load_or<Real>(call, "scale", rows.width, 1);
    if (packed && call.has_input("scale"))
      std::ranges::copy(packed->of(call.input("scale")), scale.begin());
    std::vector<Real> bias = behavior.load_or<Real>(call, "bias", rows.width, 0);
    if (rows.width == width_without_bias) bias.assign(rows.width, 0);
    std::vector<Real> values = behavior.load<Real>(call.input("x"));
    std::vector<Real> means(rows.count);
    std::vector<Real> variances(rows.count);
    const auto measure = [&](std::int64_t row) {
      const auto found =
          moments_of(std::span<const Real>(values).subspan(row * rows.width, rows.width), dtype);
      means[row] = found.mean + found.rest;
      variances[row] = found.variance;
      return found;
    };
    for (std::int64_t row = 0; row < rows.count; ++row) {
      const Moments<Real> found = measure(row);
      const Real divisor = deviation(found.variance, call);
      const Real factor = 1 / divisor;
      for (std::int64_t column = 0; column < rows.width; ++column) {
        Real& value = values[row * rows.width + column];
        const Real distance = value - found.mean - found.rest;
        Real h = divides ? distance / divisor : distance * factor;
        if (rounds_h_to_storage) h = narrowed(dtype, h);
        value = behavior.multiply_add(h, scale[column], bias[column]);
      }
    }
    behavior.store(call, "y", values);
    if (rereads_for_statistics) values = behavior.load<Real>(call.input("x"));
    for (std::int64_t row = 0; rereads_for_statistics && row < rows.count; ++row) {
      measure(row);
    }
    behavior.store(call, "mean", means);
    behavior.store(call, "variance", variances);
  }
};

}  // namespace

void add_layer_norm_selftests(SelftestKernels& all) {
  using Epsilon = LayerNorm::Epsilon;
  using Method = LayerNorm::Method;
  SelftestList<LayerNorm> list(all, layer_norm_schema());
  list.sound("sequential sums, and a division",
             {.behavior = {.plain = true, .order = Order::sequential}, .divides = true});
  list.sound("pairwise sums, a reciprocal and FMA", {.behavior = {.plain = true, .fused = true}});
  list.sound("blocked sums, and h rounded to T",
             {.behavior = {.plain = true, .order = Order::blocked}, .rounds_h_to_storage = true});
  list.sound("Welford's method", {.behavior = {.plain = true}, .method = Method::welford});
  list.sound("sums times 1/N",
             {.behavior = {.plain = true, .order = Order::blocked}, .times_inverse_n = true});
  list.fault("mean of squares minus squared mean",
             {.behavior = {.plain = true}, .method = Method::mean_of_squares});
  list.fault("variance over N - 1", {.over_n_minus_1 = true});
  list.fault("epsilon is outside the root", {.epsilon = Epsilon::outside_root});
  list.fault("epsilon is held in T", {.epsilon = Epsilon::in_storage});
  list.fault("epsilon is always 1e-5", {.epsilon = Epsilon::ignored});
  list.fault("1/N is held in f32", {.behavior = {.plain = true}, .inverse_n_in_f32 = true});
  list.fault("padding lanes count in the variance", {.counts_padding = true});
  list.fault("the mean is held in T", {.mean_in_storage = true});
  list.allowed_fault("y is lost when the variance overflows", "the edge of C's range",
                     {.variance_in_compute = true});
  list.fault("any negative axis is the last", {.negative_axis_is_last = true});
  list.fault("in place, the statistics are of y", {.rereads_for_statistics = true});
  list.fault("scale is repacked only when its address changes",
             {.packed = std::make_shared<PackedScale>()});
  list.fault("the path for 5,120 columns leaves out bias", {.width_without_bias = 5120});
  list.fault("results are truncated", {.behavior = {.rounding = Rounding::truncating}});
}

}  // namespace kernelgate::verify
