// The commonest error rules, without branches, so that they fit in vectors. They serve operands and
// results that are far from the edges of their types, as nearly all of a large case's are. There
// they give the bits that Arithmetic's do, and a block with any other element is left to those.
#pragma once

#include "reference/rules/array.h"

namespace kernelgate::reference {

struct Ordinary {
  double size() const { return std::abs(value); }
  bool is_exact_zero() const { return size() + error == 0; }

  double value;
  double error;
  /// If this is not 0, the rest is of no use.
  std::int64_t is_unusual = 0;
};

struct OrdinaryArithmetic : ErrorModel<double> {
  /// For an operand that is no factor, `lowest` and `rescaling_limit` must exclude nothing.
  Ordinary entering(Ordinary x) const {
    const double size = x.size();
    return {x.value, x.error + input * size,
            flag(size < lowest, size > 0) | flag(size * size > rescaling_limit)};
  }

  double flushable(double size, double error) const {
    const double larger = error < size ? size : error;
    return size - error < flushed ? larger : error;
  }

  Ordinary add(Ordinary a, Ordinary b) const {
    const double sum = a.value + b.value;
    const double carried = a.error + b.error;
    const std::int64_t is_exact =
        flag(a.is_exact_zero()) | flag(b.is_exact_zero()) | flag(carried + std::abs(sum) == 0);
    return result(sum, carried, is_exact != 0 ? 0 : roundoff, 0, a.is_unusual | b.is_unusual);
  }

  Ordinary subtract(Ordinary a, Ordinary b) const {
    return add(a, {-b.value, b.error, b.is_unusual});
  }

  Ordinary multiply(Ordinary a, Ordinary b) const {
    const double carried = a.error * (b.size() + b.error) + a.size() * b.error;
    const Ordinary product =
        result(a.value * b.value, carried, roundoff, underflow, of_factors(a, b));
    return exact_if(flag(a.is_exact_zero()) | flag(b.is_exact_zero()), product);
  }

  Ordinary divide(Ordinary a, Ordinary b) const {
    const double quotient = a.value / b.value;
    const double least = b.size() - b.error;
    const double carried = (a.error + std::abs(quotient) * b.error) / least;
    return exact_if(flag(a.is_exact_zero()),
                    result(quotient, carried, relative, underflow + flushed,
                           of_factors(a, b) | flag(least <= 0)));
  }

  /// `format` has a fraction.
  Ordinary may_round(Ordinary x, const Format<double>& format) const {
    const double shift = 0x1.8p52 * format.spacing(x.value);
    return exact_if(flag(x.error == 0, (x.size() + shift) - shift == x.size()),
                    result(x.value, x.error, roundoff, underflow / 2, 0));
  }

 private:
  Ordinary result(double value, double carried, double share, double least,
                  std::int64_t is_unusual) const {
    const double reach = std::abs(value) + carried;
    return {value, flushable(std::abs(value), carried + share * reach + least),
            is_unusual | (flag(reach < highest) ^ 1)};
  }

  std::int64_t of_factors(Ordinary a, Ordinary b) const {
    return a.is_unusual | b.is_unusual | flag(a.size() > rescaling_limit) |
           flag(b.size() > rescaling_limit);
  }

  static Ordinary exact_if(std::int64_t is_exact, Ordinary x) {
    return {x.value, is_exact != 0 ? 0 : x.error, x.is_unusual};
  }
};

/// A few neighbouring elements of an operand, side by side.
class OperandBlock {
 public:
  static constexpr std::int64_t kSize = 256;

  OperandBlock(const Bounded<double>* first, std::int64_t stride, std::int64_t count)
      : elements(stride == 1 ? first : copies_.data()) {
    if (stride == 1) return;
    vectorised([=, to = copies_.data()] {
      if (stride == 0) return std::fill(to, to + count, Bounded<double>(*first));
      for (std::int64_t index = 0; index < count; ++index) {
        to[index] = first[index * stride];
      }
    });
  }
  OperandBlock(const OperandBlock&) = delete;
  OperandBlock& operator=(const OperandBlock&) = delete;

 private:
  std::array<Bounded<double>, kSize> copies_;

 public:
  const Bounded<double>* const elements;
};

/// Returns false, and leaves the operands as they were, unless they and every result are ordinary.
template <class Rule, class... Pointers>
bool map_block_if_ordinary(Rule rule, std::int64_t count, Bounded<double>* out,
                           Pointers... operands) {
  // A result may replace its operand, which the general rule might still need.
  std::array<Bounded<double>, OperandBlock::kSize> results;
  const bool replaces = ((operands == out) || ...);
  Bounded<double>* const to = replaces ? results.data() : out;
  const bool has_other = any_lane(count, [=](std::int64_t index) {
    const Ordinary result = rule(Ordinary{operands[index].value, operands[index].error()}...);
    to[index].set_ordinary(result.value, result.error);
    return result.is_unusual | (flag(operands[index].is_ordinary()...) ^ 1);
  });
  if (replaces && !has_other) {
    for_each_lane(count, [=](std::int64_t index) {
      out[index].set_ordinary(to[index].value, to[index].error());
    });
  }
  return !has_other;
}

/// As `map` with `rule`. `quick_rule` is the same one on Ordinary values.
template <class QuickRule, class Rule, class... Operands>
Array<double> map_mostly_ordinary(const Extents& extents, const QuickRule& quick_rule,
                                  const Rule& rule, const Operands&... operands) {
  const auto map_block = [&](std::int64_t count, Bounded<double>* out, const auto&... blocks) {
    if (map_block_if_ordinary(quick_rule, count, out, blocks.elements...)) return;
    vectorised([&] {
      for (std::int64_t index = 0; index < count; ++index) {
        out[index] = rule(blocks.elements[index]...);
      }
    });
  };
  const auto map_stretch = [&](std::int64_t count, Bounded<double>* out, auto... from) {
    for (std::int64_t done = 0; done < count; done += OperandBlock::kSize) {
      const std::int64_t size = std::min(count - done, OperandBlock::kSize);
      map_block(size, out + done, OperandBlock(&from[done], from.stride, size)...);
    }
  };
  return map_stretches(extents, map_stretch, operands...);
}

}  // namespace kernelgate::reference
