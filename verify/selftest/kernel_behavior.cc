#include "verify/selftest/kernel_behavior.h"

#include <numeric>

#include "kernels/core/to_nearest.h"

namespace kernelgate::verify {
namespace {

constexpr std::int64_t kVector = 8;

std::int64_t whole_vectors(std::int64_t count) {
  return (count + kVector - 1) / kVector * kVector;
}

template <class T>
auto widened(T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return to_float(value);
  }
}

template <class T, class Real>
T rounded(Real value, Rounding rounding) {
  using Wide = decltype(widened(T()));
  using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                  std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  const T nearest = to_nearest<T>(value);
  if (rounding == Rounding::nearest) return nearest;
  const Wide size = std::abs(widened(nearest));
  if (rounding == Rounding::flushing)
    return size < std::numeric_limits<Wide>::min() ? T() : nearest;
  if (!std::isfinite(size) || size <= std::abs(value)) return nearest;
  return std::bit_cast<T>(static_cast<Bits>(std::bit_cast<Bits>(nearest) - 1));
}

/// Calls visit(T()) for a floating-point type.
template <class Visit>
auto visit_float(DType dtype, const Visit& visit) {
  if (dtype == DType::f16) return visit(Float16());
  if (dtype == DType::bf16) return visit(BFloat16());
  if (dtype == DType::f32) return visit(0.0F);
  return visit(0.0);
}

}  // namespace

long double rounded_to(DType dtype, long double value) {
  return visit_float(dtype, [value]<class T>(T /*type*/) {
    return static_cast<long double>(widened(to_nearest<T>(value)));
  });
}

template <class Real>
std::vector<Real> KernelBehavior::load(const Tensor& tensor) const {
  const std::int64_t count = tensor.elements();
  std::vector<Real> values(tail == Tail::overread ? whole_vectors(count) : count);
  const auto fetch = [&]<class T>(T /*type*/) {
    std::transform(tensor.data<T>(), tensor.data<T>() + values.size(), values.begin(),
                   [](T value) { return static_cast<Real>(widened(value)); });
  };
  if (is_float(tensor.dtype())) {
    visit_float(tensor.dtype(), fetch);
  } else {
    fetch(std::uint8_t());
  }
  values.resize(count);
  return values;
}

template <class Real>
void KernelBehavior::store(const Tensor& tensor, const std::vector<Real>& values) const {
  const std::int64_t count = std::ssize(values);
  std::int64_t end = count;
  if (tail == Tail::lost && count > kVector) end = count / kVector * kVector;
  if (tail == Tail::overwritten) end = whole_vectors(count);
  visit_float(tensor.dtype(), [&]<class T>(T /*type*/) {
    for (std::int64_t index = 0; index < end; ++index) {
      tensor.data<T>()[index] = rounded<T>(index < count ? values[index] : Real{0}, rounding);
    }
  });
}

template <class Real>
Real KernelBehavior::add_up(std::span<const Real> terms) const {
  constexpr std::size_t kBlock = 4096;
  constexpr std::size_t kLanes = 16;
  constexpr std::size_t kLeaf = 4;
  if (order == Order::unbroken || terms.size() <= kLeaf) {
    return std::accumulate(terms.begin(), terms.end(), Real{0});
  }
  if (order == Order::pairwise) {
    return add_up(terms.first(terms.size() / 2)) + add_up(terms.subspan(terms.size() / 2));
  }
  const std::size_t lanes = order == Order::blocked ? kLanes : 1;
  Real total = 0;
  for (std::size_t first = 0; first < terms.size(); first += kBlock) {
    std::array<Real, kLanes> sums{};
    for (std::size_t index = first; index < std::min(first + kBlock, terms.size()); ++index) {
      sums[index & (lanes - 1)] += terms[index];
    }
    total += std::accumulate(sums.begin(), sums.begin() + lanes, Real{0});
  }
  return total;
}

template std::vector<float> KernelBehavior::load(const Tensor&) const;
template std::vector<double> KernelBehavior::load(const Tensor&) const;
template std::vector<long double> KernelBehavior::load(const Tensor&) const;
template void KernelBehavior::store(const Tensor&, const std::vector<float>&) const;
template void KernelBehavior::store(const Tensor&, const std::vector<double>&) const;
template void KernelBehavior::store(const Tensor&, const std::vector<long double>&) const;
template float KernelBehavior::add_up(std::span<const float>) const;
template double KernelBehavior::add_up(std::span<const double>) const;
template long double KernelBehavior::add_up(std::span<const long double>) const;

}  // namespace kernelgate::verify
