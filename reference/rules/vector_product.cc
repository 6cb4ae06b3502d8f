// Most of a deep reference's time goes here. Six rows by two vectors of sums stay in registers.
#include <algorithm>
#include <array>

#include "kernels/core/arithmetic.h"
#include "kernels/cpu/targets.h"
#include "reference/interrupted.h"
#include "reference/rules/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reference/rules/vector_product.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kernelgate::reference::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::int64_t kBlockRows = 6;
constexpr std::int64_t kTermsAtOnce = 256;
template <class Number>
constexpr std::int64_t kVectorLanes = hn::MaxLanes(hn::ScalableTag<Number>());

/// `panel` has two vectors for each term, and `block` gets two for each row.
template <class Number>
void multiply_block(const std::array<const Number*, kBlockRows>& rows, const Number* panel,
                    std::int64_t terms, Number* block) {
  const hn::ScalableTag<Number> tag;
  constexpr std::int64_t kLanes = kVectorLanes<Number>;
  using Vector = decltype(hn::Zero(tag));
  // GCC would keep an array of these in memory.
  const Vector zero = hn::Zero(tag);
  Vector left0 = zero, left1 = zero, left2 = zero, left3 = zero, left4 = zero, left5 = zero;
  Vector right0 = zero, right1 = zero, right2 = zero, right3 = zero, right4 = zero, right5 = zero;
  const auto for_each_row = [&](const auto& visit) HWY_ATTR __attribute__((always_inline)) {
    visit(0, left0, right0);
    visit(1, left1, right1);
    visit(2, left2, right2);
    visit(3, left3, right3);
    visit(4, left4, right4);
    visit(5, left5, right5);
  };
  for (std::int64_t term = 0; term < terms; ++term, panel += 2 * kLanes) {
    for_each_row([&](int row, Vector& left, Vector& right) HWY_ATTR {
      const Vector factor = hn::Set(tag, rows[row][term]);
      left = hn::MulAdd(factor, hn::Load(tag, panel), left);
      right = hn::MulAdd(factor, hn::Load(tag, panel + kLanes), right);
    });
  }
  for_each_row([&](int row, const Vector& left, const Vector& right) HWY_ATTR {
    hn::Store(left, tag, block + 2 * row * kLanes);
    hn::Store(right, tag, block + (2 * row + 1) * kLanes);
  });
}

/// Copies a few columns to a panel, which is padded with zeros.
template <class Number>
void pack(const Number* from, std::int64_t stride, std::int64_t terms, std::int64_t width,
          Number* panel) {
  const hn::ScalableTag<Number> tag;
  constexpr std::int64_t kLanes = kVectorLanes<Number>;
  for (; terms > 0; --terms, from += stride, panel += 2 * kLanes) {
    if (width == 2 * kLanes) {
      hn::Store(hn::LoadU(tag, from), tag, panel);
      hn::Store(hn::LoadU(tag, from + kLanes), tag, panel + kLanes);
      continue;
    }
    for (std::int64_t lane = 0; lane < 2 * kLanes; ++lane) {
      panel[lane] = lane < width ? from[lane] : 0;
    }
  }
}

template <class Number>
void add_tile(const Matrix<Number>& a, const Matrix<Number>& b, Matrix<Number>& sum,
              std::array<std::int64_t, 2> begin, std::array<std::int64_t, 2> end) {
  constexpr std::int64_t kWidth = 2 * kVectorLanes<Number>;
  alignas(64) std::array<Number, kTermsAtOnce * kWidth> panel;
  alignas(64) std::array<Number, kBlockRows * kWidth> block;
  for (std::int64_t term = 0; term < a.columns; term += kTermsAtOnce) {
    const std::int64_t terms = std::min(kTermsAtOnce, a.columns - term);
    for (std::int64_t column = begin[1]; column < end[1]; column += kWidth) {
      const std::int64_t width = std::min(kWidth, end[1] - column);
      pack(&b.elements[term * b.columns + column], b.columns, terms, width, panel.data());
      for (std::int64_t row = begin[0]; row < end[0]; row += kBlockRows) {
        const std::int64_t height = std::min(kBlockRows, end[0] - row);
        std::array<const Number*, kBlockRows> rows;
        for (std::int64_t index = 0; index < kBlockRows; ++index) {
          rows[index] = &a.elements[(row + std::min(index, height - 1)) * a.columns + term];
        }
        multiply_block(rows, panel.data(), terms, block.data());
        for (std::int64_t index = 0; index < height; ++index) {
          Number* out = &sum.elements[(row + index) * sum.columns + column];
#pragma omp simd
          for (std::int64_t lane = 0; lane < width; ++lane) {
            out[lane] += block[index * kWidth + lane];
          }
        }
      }
    }
  }
}

}  // namespace
}  // namespace kernelgate::reference::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kernelgate::reference {

template <class Number>
void add_product(const Matrix<Number>& a, const Matrix<Number>& b, Matrix<Number>& sum) {
  constexpr std::int64_t kHeight = 192;
  constexpr std::int64_t kWidth = 128;
  constexpr std::int64_t kWorthThreads = 1 << 22;
  static const auto add = KERNELGATE_ON_TARGET(cpu::find_target({}), add_tile<Number>);
  const std::int64_t across = divide_up(b.columns, kWidth);
  const std::int64_t tiles = divide_up(a.rows, kHeight) * across;
  const bool is_large = tiles > 1 && a.rows * a.columns * b.columns > kWorthThreads;
#pragma omp parallel for schedule(dynamic) if (is_large)
  for (std::int64_t tile = 0; tile < tiles; ++tile) {
    if (is_evaluation_stopped) continue;
    const std::int64_t row = tile / across * kHeight;
    const std::int64_t column = tile % across * kWidth;
    add(a, b, sum, {row, column},
        {std::min(row + kHeight, a.rows), std::min(column + kWidth, b.columns)});
  }
}

template void add_product(const Matrix<double>&, const Matrix<double>&, Matrix<double>&);
template void add_product(const Matrix<float>&, const Matrix<float>&, Matrix<float>&);

}  // namespace kernelgate::reference
#endif
