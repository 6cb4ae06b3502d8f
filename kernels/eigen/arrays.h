// Tensors as Eigen arrays, a block at a time. Blocks are shared between the same threads that the
// `cpu` backend uses, and keep sums within the length that `standard` allows.
#pragma once

#include <Eigen/Core>

#include "kernels/core/float_kernels.h"
#include "kernels/cpu/parallel.h"

namespace kernelgate::eigen {

using cpu::Interval;

inline constexpr std::int64_t kBlock = 4096;

template <class T>
using Array = Eigen::Array<T, Eigen::Dynamic, 1>;

/// Eigen's own type for T.
template <class T>
using Element =
    std::conditional_t<std::is_same_v<T, Float16>, Eigen::half,
                       std::conditional_t<std::is_same_v<T, BFloat16>, Eigen::bfloat16, T>>;

template <class T>
Eigen::Map<Array<Element<T>>> mapped(const Tensor& tensor, Interval range) {
  return {tensor.data<Element<T>>() + range.begin, range.size()};
}

/// An expression for the elements in the compute type.
template <class T>
auto load(const Tensor& tensor, Interval range) {
  if constexpr (std::is_floating_point_v<T>) {
    // A cast to the same type would only refer to the temporary map.
    return mapped<T>(tensor, range);
  } else {
    return mapped<T>(tensor, range).template cast<float>();
  }
}

template <class T, class Expression>
void store(const Tensor& tensor, Interval range, const Expression& values) {
  mapped<T>(tensor, range) = values.template cast<Element<T>>();
}

/// A per-column input in T or in C, or `fallback` in every column if it is absent.
template <class T, class C = Compute<T>>
Array<C> columns(std::span<const Tensor> input, std::int64_t width, C fallback) {
  if (input.empty()) return Array<C>::Constant(width, fallback);
  if (input.front().dtype() == dtype_of<C>()) return load<C>(input.front(), {0, width});
  return load<T>(input.front(), {0, width});
}

template <class Expression>
auto blocked_sum(const Expression& terms) {
  typename Expression::Scalar sum = 0;
  for (std::int64_t first = 0; first < terms.size(); first += kBlock) {
    sum += terms.segment(first, std::min<std::int64_t>(kBlock, terms.size() - first)).sum();
  }
  return sum;
}

/// Calls work(range) for each block of [0, count), in parallel.
template <class Work>
void for_each_block(const Context& context, std::int64_t count, const Work& work) {
  cpu::parallel_tasks(context, cpu::pieces_of(count, kBlock), count, [&](Interval blocks) {
    for (std::int64_t block = blocks.begin; block < blocks.end; ++block) {
      work(cpu::piece(block, kBlock, count));
    }
  });
}

/// The sum of work(range) over the blocks of [0, count).
template <class C, class Work>
C sum_blocks(const Context& context, std::int64_t count, const Work& work) {
  Array<C> sums(cpu::pieces_of(count, kBlock));
  for_each_block(context, count, [&](Interval range) { sums[range.begin / kBlock] = work(range); });
  return sums.sum();
}

/// The sum of what add_row(row, sums) adds to an array of `width`, over bands of rows in parallel.
template <class C, class AddRow>
Array<C> sum_rows(const Context& context, std::int64_t rows, std::int64_t width,
                  const AddRow& add_row) {
  const std::int64_t height = std::clamp<std::int64_t>(rows / 16, 64, kBlock);
  using Matrix = Eigen::Array<C, Eigen::Dynamic, Eigen::Dynamic>;
  Matrix bands = Matrix::Zero(width, cpu::pieces_of(rows, height));
  cpu::parallel_tasks(context, bands.cols(), rows * width, [&](Interval own) {
    for (std::int64_t row = own.begin * height; row < std::min(own.end * height, rows); ++row) {
      add_row(row, bands.col(row / height));
    }
  });
  return bands.rowwise().sum();
}

template <class T>
void copy(const Context& context, const Tensor& x, const Tensor& y) {
  if (x.data() == y.data()) return;
  for_each_block(context, x.elements(),
                 [&](Interval range) { mapped<T>(y, range) = mapped<T>(x, range); });
}

}  // namespace kernelgate::eigen
