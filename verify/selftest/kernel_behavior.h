// Loads, stores and sums for the selftest's kernels, each in its sound and its faulty ways. `Real`
// is the compute type, or the next wider one.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "kernelgate/call.h"

namespace kernelgate::verify {

enum class Order : std::uint8_t {
  pairwise,
  /// In order, within blocks of 4,096 and then over the blocks.
  sequential,
  /// The same in 16 lanes.
  blocked,
  /// In order, whatever the length.
  unbroken,
};

enum class Rounding : std::uint8_t { nearest, truncating, flushing };

/// What happens to the elements that do not fill a vector of 8.
enum class Tail : std::uint8_t { handled, lost, overwritten, overread };

struct KernelBehavior {
  /// Whether the arithmetic is in the compute type.
  bool plain = false;
  Order order = Order::pairwise;
  bool fused = false;
  Rounding rounding = Rounding::nearest;
  Tail tail = Tail::handled;
  bool on_device = false;

  template <class Real>
  std::vector<Real> load(const Tensor& tensor) const;
  /// So many of `fallback`, if the call leaves the input out.
  template <class Real>
  std::vector<Real> load_or(const Call& call, std::string_view name, std::size_t count,
                            Real fallback) const {
    return call.has_input(name) ? load<Real>(call.input(name)) : std::vector<Real>(count, fallback);
  }

  template <class Real>
  void store(const Tensor& tensor, const std::vector<Real>& values) const;
  /// Does nothing if the call leaves the output out.
  template <class Real>
  void store(const Call& call, std::string_view name, const std::vector<Real>& values) const {
    if (call.has_output(name)) store(call.output(name), values);
  }

  template <class Real>
  Real multiply_add(Real a, Real b, Real c) const {
    return fused ? std::fma(a, b, c) : a * b + c;
  }

  /// Of term(0) to term(count − 1).
  template <class Term>
  auto sum(std::size_t count, const Term& term) const {
    std::vector<decltype(term(count))> terms(count);
    for (std::size_t index = 0; index < count; ++index) {
      terms[index] = term(index);
    }
    return add_up(std::span<const decltype(term(count))>(terms));
  }

 private:
  template <class Real>
  Real add_up(std::span<const Real> terms) const;
};

/// To nearest, in a floating-point type.
long double rounded_to(DType dtype, long double value);

template <class Real>
Real narrowed(DType dtype, Real value) {
  return static_cast<Real>(rounded_to(dtype, value));
}

template <class Real>
Real scalar_input(const Call& call, std::string_view name) {
  return KernelBehavior().load_or<Real>(call, name, 1, 0).front();
}

inline void copy_bytes(const Tensor& from, const Tensor& to) {
  if (from.data() != to.data()) std::copy_n(from.data<char>(), from.bytes(), to.data<char>());
}

}  // namespace kernelgate::verify
