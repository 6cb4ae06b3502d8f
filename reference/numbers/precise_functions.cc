#include <boost/math/special_functions/erf.hpp>

#include "reference/numbers/precise_boost.h"

namespace kernelgate::reference {
namespace {

/// Whether Boost's series serve this argument. Outside these bounds they cancel, take too long or
/// throw, while the C library reduces its arguments exactly.
bool is_ordinary(Extended value) {
  return std::abs(value) > 0x1p-40 && std::abs(value) < 0x1p40;
}

/// `rough` is the C library's value of the function.
Precise refined(const Precise& x, Extended rough, Number (*function)(const Number&)) {
  if (!is_ordinary(to_extended(x)) || !std::isnormal(rough)) return rough;
  return Precise(Precise::Boost{function(Precise::Boost::of(x))});
}

}  // namespace

Precise exp(const Precise& x) {
  return refined(x, std::exp(to_extended(x)), [](const Number& y) -> Number { return exp(y); });
}

Precise expm1(const Precise& x) {
  return refined(x, std::expm1(to_extended(x)),
                 [](const Number& y) -> Number { return boost::math::expm1(y); });
}

Precise log(const Precise& x) {
  return refined(x, std::log(to_extended(x)), [](const Number& y) -> Number { return log(y); });
}

Precise log1p(const Precise& x) {
  return refined(x, std::log1p(to_extended(x)),
                 [](const Number& y) -> Number { return boost::math::log1p(y); });
}

Precise tanh(const Precise& x) {
  return refined(x, std::tanh(to_extended(x)), [](const Number& y) -> Number { return tanh(y); });
}

Precise erf(const Precise& x) {
  return refined(x, std::erf(to_extended(x)),
                 [](const Number& y) -> Number { return boost::math::erf(y); });
}

Precise erfc(const Precise& x) {
  return refined(x, std::erfc(to_extended(x)),
                 [](const Number& y) -> Number { return boost::math::erfc(y); });
}

Precise sin(const Precise& x) {
  return refined(x, std::sin(to_extended(x)), [](const Number& y) -> Number { return sin(y); });
}

Precise cos(const Precise& x) {
  return refined(x, std::cos(to_extended(x)), [](const Number& y) -> Number { return cos(y); });
}

Precise tan(const Precise& x) {
  return refined(x, std::tan(to_extended(x)), [](const Number& y) -> Number { return tan(y); });
}

Precise asin(const Precise& x) {
  return refined(x, std::asin(to_extended(x)), [](const Number& y) -> Number { return asin(y); });
}

Precise acos(const Precise& x) {
  return refined(x, std::acos(to_extended(x)), [](const Number& y) -> Number { return acos(y); });
}

Precise atan(const Precise& x) {
  return refined(x, std::atan(to_extended(x)), [](const Number& y) -> Number { return atan(y); });
}

Precise pow(const Precise& base, const Precise& exponent) {
  const Extended rough = std::pow(to_extended(base), to_extended(exponent));
  if (!(to_extended(base) > 0) || !std::isnormal(rough) || rough == 1) return rough;
  return exp(exponent * log(base));
}

}  // namespace kernelgate::reference
