#include "reference/numbers/encoding.h"

#include "reference/vectorised.h"

namespace kernelgate::reference {

Encoding::Encoding(const detail::FloatLayout& layout)
    : layout_(layout),
      format_(Format<double>::of(layout)),
      sign_(1U << (layout.exponent_bits + layout.fraction_bits)),
      hidden_bit_(1U << layout.fraction_bits),
      values_(std::size_t{2} * sign_) {
  for (unsigned bits = 0; bits < values_.size(); ++bits) {
    values_[bits] = decode_by_definition(bits);
  }
}

float Encoding::decode_by_definition(unsigned bits) const {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const unsigned magnitude = bits % sign_;
  if (layout_.specials == detail::Specials::power_of_two) {
    const double power = std::ldexp(format_.smallest_normal, static_cast<int>(magnitude));
    return power > format_.largest ? kNan : static_cast<float>(power);
  }
  if (layout_.specials == detail::Specials::unsigned_zero && bits == sign_) return kNan;
  const int exponent = static_cast<int>(magnitude / hidden_bit_);
  const unsigned significand = magnitude % hidden_bit_ + (exponent > 0 ? hidden_bit_ : 0);
  double value = std::ldexp(significand * format_.smallest_subnormal(), std::max(exponent, 1) - 1);
  if (value > format_.largest) value = std::numeric_limits<double>::infinity();
  if (magnitude >= first_nan(layout_)) value = kNan;
  return static_cast<float>(bits >= sign_ ? -value : value);
}

void Encoding::encode_nearest(std::span<const double> values, std::uint16_t* patterns) const {
  const bool has_other = any_lane(std::ssize(values), [=, normals = normals_](std::int64_t at) {
    patterns[at] = static_cast<std::uint16_t>(normals.nearest(values[at]));
    return !normals.holds(values[at]);
  });
  for (std::size_t at = 0; at < values.size() && has_other; ++at) {
    patterns[at] = static_cast<std::uint16_t>(encode_nearest(values[at]));
  }
}

unsigned Encoding::encode(double value) const {
  const unsigned top_exponent = sign_ - hidden_bit_;
  using enum detail::Specials;
  if (layout_.specials == unsigned_zero && !(std::abs(value) > 0)) return value == 0 ? 0 : sign_;
  if (std::isnan(value))
    return layout_.specials == ieee ? top_exponent + hidden_bit_ / 2 : sign_ - 1;
  if (layout_.specials == power_of_two) return std::ilogb(value / format_.smallest_normal);
  const unsigned sign = std::signbit(value) ? sign_ : 0;
  if (std::isinf(value)) return sign + top_exponent;
  // Patterns count the values upwards: whole binades, then steps within the last.
  const double step = format_.spacing(value);
  const auto exponent_of = [](double power) { return std::bit_cast<std::uint64_t>(power) >> 52; };
  const auto binades =
      static_cast<unsigned>(exponent_of(step) - exponent_of(format_.smallest_subnormal()));
  return sign + binades * hidden_bit_ + static_cast<unsigned>(std::abs(value) / step);
}

const Encoding& encoding_of(DType dtype) {
  static const auto encodings = [] {
    std::vector<Encoding> all;
    all.reserve(detail::kTypeRows.size());
    for (const detail::TypeRow& row : detail::kTypeRows) {
      all.emplace_back(is_encoded(detail::dtype_of(row)) ? row.layout : detail::FloatLayout());
    }
    return all;
  }();
  return encodings[static_cast<std::size_t>(dtype)];
}

}  // namespace kernelgate::reference
