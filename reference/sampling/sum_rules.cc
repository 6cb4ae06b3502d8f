// The sample rules of sums, and of products of many factors or of matrices.
#include "reference/rules/matrix.h"
#include "reference/sampling/sample_rules.h"
#include "reference/sampling/sampled_node.h"

namespace kernelgate::reference::sampled {
namespace {

/// The sum over k of the squares of the partial sums, as expected where the terms come in a random
/// order. `squares` is the sum of the terms' squares.
double partial_squares(double additions, double total, double squares) {
  return additions * (total * total / 3 + squares / 6);
}

/// An error that does not average out. A kernel may have any part of it, or none.
Deviations drifting(const Deviations& shared, double drift) {
  return (shared * (drift / 4)).with_first(drift);
}

/// One matrix of an operand, as the left or the right factor.
class SampledFactor {
 public:
  SampledFactor(const Sampled& operand, const Stretch& batch, std::size_t side, std::int64_t matrix)
      : operand_(operand),
        exact_(batch.at(1 + 2 * side, matrix)),
        deviations_(batch.at(2 + 2 * side, matrix)),
        along_(operand.exact.layout.extents.size() - 1 - side),
        across_(operand.exact.layout.extents.size() - 2 + side) {}

  std::int64_t terms() const { return operand_.exact.layout.extents[along_]; }
  /// The rows of the left factor, or the columns of the right one.
  std::int64_t lines() const { return operand_.exact.layout.extents[across_]; }

  /// Its values, with a row for each line or else for each term.
  template <class Number>
  Matrix<Number> matrix(bool is_by_line) const {
    constexpr std::int64_t kRowsAtOnce = 8;
    Matrix<Number> made(is_by_line ? lines() : terms(), is_by_line ? terms() : lines());
    const std::int64_t row_stride = operand_.exact.layout.strides[is_by_line ? across_ : along_];
    const std::int64_t stride = operand_.exact.layout.strides[is_by_line ? along_ : across_];
    // A few rows go together, since a weight is often transposed.
#pragma omp parallel for if (made.rows * made.columns > kElementsWorthThreads)
    for (std::int64_t top = 0; top < made.rows; top += kRowsAtOnce) {
      for (std::int64_t column = 0; column < made.columns; ++column) {
        for (std::int64_t row = top; row < std::min(top + kRowsAtOnce, made.rows); ++row) {
          made.elements[row * made.columns + column] = static_cast<Number>(
              operand_.exact[exact_ + row * row_stride + column * stride].value);
        }
      }
    }
    return made;
  }

  /// Adds what its deviations make of the product. The strides are those of the product, along its
  /// own lines and along the other factor's.
  void carry(const SampledFactor& other, Deviations* out, std::int64_t stride,
             std::int64_t other_stride) const {
    if (!operand_.deviates()) return;
    constexpr std::int64_t kLinesAtOnce = 8;
    constexpr std::int64_t kRuns = Deviations::kRuns;
    const Matrix values = other.matrix<float>(true);
    const Extents& strides = operand_.deviations.layout.strides;
    const bool is_large =
        lines() > kLinesAtOnce && lines() * std::ssize(values.elements) > kElementsWorthThreads;
#pragma omp parallel for schedule(dynamic) if (is_large)
    for (std::int64_t first = 0; first < lines(); first += kLinesAtOnce) {
      const std::int64_t count = std::min(kLinesAtOnce, lines() - first);
      Matrix<float> runs(terms(), count * kRuns);
      for (std::int64_t term = 0; term < terms(); ++term) {
        for (std::int64_t line = 0; line < count; ++line) {
          const std::int64_t offset = (first + line) * strides[across_] + term * strides[along_];
          std::ranges::copy(operand_.deviations[deviations_ + offset].runs,
                            &runs.elements[(term * count + line) * kRuns]);
        }
      }
      const Matrix carried = values * runs;
      for (std::int64_t row = 0; row < carried.rows; ++row) {
        for (std::int64_t line = 0; line < count; ++line) {
          const float* from = &carried.elements[(row * count + line) * kRuns];
          out[(first + line) * stride + row * other_stride] +=
              Deviations::from([from](int run) { return from[run]; });
        }
      }
    }
  }

 private:
  const Sampled& operand_;
  std::int64_t exact_;
  std::int64_t deviations_;
  std::size_t along_;
  std::size_t across_;
};

/// Puts the exact product, and what a matrix unit loses of it by truncating each addition. That is
/// half of the most on average, towards zero from each partial sum. Those lie about a line from 0
/// to the total. Units truncate once in four terms or more, or keep a further bit of each, so the
/// line counts for half of the additions.
void put_product(const SampledNode& node, const SampledFactor& a, const SampledFactor& b,
                 Bounded<double>* exact, Deviations* out) {
  Matrix left = a.matrix<double>(true);
  Matrix right = b.matrix<double>(false);
  const Matrix totals = left * right;
  const double normwise =
      node.model.normwise > 0 ? node.model.normwise / 4 * largest_norms(left, right) : 0;
  const double parts = parts_of_sum(a.terms());
  for (Matrix<double>* factor : {&left, &right}) {
    std::ranges::transform(factor->elements, factor->elements.begin(),
                           [](double x) { return x * x; });
  }
  const Matrix squares = left * right;
  const double roundoff = node.model.roundoff / 2;
  const auto terms = static_cast<double>(a.terms());
  const double additions = sum_roundings(a.terms());
  const Deviations shared = node.noise.shared();
  for_each_stretch({Layout::dense({std::ssize(totals.elements)})}, 4, [&](const Stretch& stretch) {
    for (std::int64_t index = 0; index < stretch.count; ++index) {
      const std::int64_t at = stretch.at(0, index);
      const double total = totals.elements[at];
      const double spread = (square(kRearranged) + square(additions / 2)) * squares.elements[at] +
                            partial_squares(terms, total, squares.elements[at]);
      const double of_parts =
          parts > 0 ? squares.elements[at] + partial_squares(parts, total, squares.elements[at])
                    : 0;
      const double most = std::sqrt(square(roundoff) * spread +
                                    square(node.model.partial_sum) * of_parts + square(normwise));
      exact[at] = {total, 0, squares.elements[at] > square(node.model.rescaling_limit)};
      out[at] = settled(exact[at], node.noise.of(total, most) +
                                       drifting(shared, -roundoff * additions / 4 * total));
    }
  });
}

/// An operand after TF32 has truncated it.
Sampled in_tf32(const SampledNode& node, std::size_t side) {
  const Sampled& operand = node.of[side];
  const View<Deviations> made = copy_of(operand.deviations_or_zeros());
  const Noise noise(node.index, 1 + side);
  const Deviations shared = noise.shared();
  for_each_stretch({made.layout, operand.exact.layout}, 4, [&](const Stretch& stretch) {
    for (std::int64_t at = 0; at < stretch.count; ++at) {
      const double value = operand.exact[stretch.at(1, at)].value;
      const double mean_loss = node.model.operand / 2 * value;
      made[stretch.at(0, at)] +=
          noise.of(value, std::abs(mean_loss)) + drifting(shared, -mean_loss);
    }
  });
  return {operand.exact, made};
}

}  // namespace

View<Deviations> sum(SampledNode& node) {
  const Deviations shared = node.noise.shared();
  const double roundoff = node.model.roundoff;
  return node.by_rows([&](const Bounded<double>* exact, Deviations* out, auto rows) {
    const SampledRow& row = rows[0];
    Deviations carried{};
    double total = 0;
    float plain_total = 0;
    double squares = 0;
    double partials = 0;
    const auto put = [&](std::int64_t at, std::int64_t terms) {
      const double in_any_order = partial_squares(static_cast<double>(terms), total, squares);
      const double most = roundoff * std::sqrt(std::max(partials, in_any_order) +
                                               kRearranged * kRearranged * squares);
      out[at] = carried + node.noise.of(exact[at].value, most) +
                drifting(shared, roundoff > 0 ? plain_total - total : 0);
    };
    for (std::int64_t index = 0; index < row.length; ++index) {
      const SampledElement term = row[index];
      carried += term.deviations;
      total += term.value;
      plain_total += static_cast<float>(term.value);
      squares += term.value * term.value;
      partials += total * total;
      if (node.is_scan()) put(index, index + 1);
    }
    if (!node.is_scan()) put(0, row.length);
  });
}

View<Deviations> product(SampledNode& node) {
  return node.by_rows([&](const Bounded<double>* exact, Deviations* out, auto rows) {
    Deviations carried{};
    double so_far = 1;
    for (std::int64_t index = 0; index < rows[0].length; ++index) {
      carried = of_product({so_far, carried}, rows[0][index]);
      so_far *= rows[0][index].value;
      if (node.is_scan()) out[index] = carried + node.own_error(exact[index]);
    }
    if (!node.is_scan()) *out = carried + node.own_error(*exact);
  });
}

View<Deviations> matmul(SampledNode& node) {
  if (node.model.operand > 0 && node.storage == DType::f32)
    node.of = {in_tf32(node, 0), in_tf32(node, 1)};
  const auto made = View<Deviations>::make(node.extents());
  std::vector<Layout> layouts{made.layout.outer(2)};
  for (const Sampled& operand : node.of) {
    layouts.push_back(operand.exact.layout.outer(2));
    layouts.push_back(operand.deviations_or_zeros().layout.outer(2));
  }
  const std::int64_t weight = 4 * made.layout.outer(1).extents.back() * made.length();
  for_each_stretch(layouts, weight, [&](const Stretch& batch) {
    for (std::int64_t matrix = 0; matrix < batch.count; ++matrix) {
      const SampledFactor a(node.of[0], batch, 0, matrix);
      const SampledFactor b(node.of[1], batch, 1, matrix);
      Deviations* out = &made[batch.at(0, matrix)];
      put_product(node, a, b, &node.result[batch.at(0, matrix)], out);
      a.carry(b, out, b.lines(), 1);
      b.carry(a, out, 1, b.lines());
    }
  });
  return made;
}

}  // namespace kernelgate::reference::sampled
