// Sums down the columns of a matrix. The rows are cut into bands, each summed by one thread, and
// the bands are then added in order.
#if defined(KERNELGATE_CPU_COLUMNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_COLUMNS_INL_H
#undef KERNELGATE_CPU_COLUMNS_INL_H
#else
#define KERNELGATE_CPU_COLUMNS_INL_H
#endif

#include "kernels/cpu/sums-inl.h"
#include "kernels/ops/rows.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// Rows that are added in C before their sum is widened.
inline constexpr std::int64_t kRowsPerGroup = 8;

class Bands {
 public:
  explicit Bands(Rows rows)
      : rows_(rows.count),
        height_(kRowsPerGroup *
                std::max(kFewestGroups, pieces_of(rows.count, kRowsPerGroup * kMostBands))) {}

  std::int64_t count() const { return pieces_of(rows_, height_); }
  Interval rows(std::int64_t band) const { return piece(band, height_, rows_); }

 private:
  // A band's totals cost about as much memory traffic as eight rows, so bands stay tall and few.
  static constexpr std::int64_t kFewestGroups = 8;
  static constexpr std::int64_t kMostBands = 64;

  std::int64_t rows_;
  std::int64_t height_;
};

/// One wide total for each band and column, in scratch memory.
template <class C>
struct ColumnTotals {
  WideVector<C>* totals;
  std::int64_t bands;
  std::int64_t width;

  static std::int64_t length(std::int64_t bands, std::int64_t width) {
    return bands * pieces_of(width, kLanes<C>);
  }

  /// Element `index / kLanes<C>` of the result holds column `index`.
  WideVector<C>* band(std::int64_t number) const { return totals + length(number, width); }

  /// `columns` starts at a multiple of the vector length.
  void clear(std::int64_t number, Interval columns) const {
    WideVector<C>* own = band(number);
    for_each_vector<C>(columns,
                       [=](auto at) HWY_ATTR { own[vector_index<C>(at)] = WideVector<C>{}; });
  }

  /// Adds up the bands, and rounds each column's sum to T.
  template <class T>
  void write(const Context& context, T* sums) const {
    const ColumnTotals all = *this;
    parallel_tasks(context, pieces_of(width, kLanes<C>), bands * width, [&](Interval vectors) {
      const Interval columns{vectors.begin * kLanes<C>, std::min(vectors.end * kLanes<C>, width)};
      for_each_vector<C>(columns, [=](auto at) HWY_ATTR {
        WideVector<C> sum{};
        for (std::int64_t number = 0; number < all.bands; ++number) {
          sum.add(all.band(number)[vector_index<C>(at)]);
        }
        store<T>({sums}, at, sum.rounded());
      });
    });
  }
};

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
