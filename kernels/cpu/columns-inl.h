// Sums down the columns of a matrix. The rows are cut into bands, each summed by one thread, and
// the bands are then added in order.
#if defined(KERNELGATE_CPU_COLUMNS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_COLUMNS_INL_H
#undef KERNELGATE_CPU_COLUMNS_INL_H
#else
#define KERNELGATE_CPU_COLUMNS_INL_H
#endif

#include "kernels/cpu/stripes-inl.h"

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

/// An output with a sum for each column, of T or of C. It may be left out.
template <class T, class C = Compute<T>>
class ColumnOutput {
 public:
  explicit ColumnOutput(std::span<const Tensor> output) {
    if (output.empty()) return;
    if (output.front().dtype() == dtype_of<C>()) {
      wide_ = output.front().data<C>();
    } else {
      narrow_ = output.front().data<T>();
    }
  }

  bool is_wanted() const { return wide_ != nullptr || narrow_ != nullptr; }

  /// Adds up the totals of `bands`, which lie `stride` apart and each start at `columns`.
  HWY_NOINLINE void write(Interval columns, const WideVector<C>* totals, std::int64_t bands = 1,
                          std::int64_t stride = 0) const {
    if (!is_wanted()) return;
    for_each_vector<C>({0, columns.size()}, [=, to = *this](auto at) HWY_ATTR {
      WideVector<C> sum{};
      for (std::int64_t band = 0; band < bands; ++band) {
        sum.add(totals[band * stride + vector_index<C>(at)]);
      }
      if (to.wide_ != nullptr) {
        store<C>({to.wide_ + columns.begin}, at, sum.rounded());
      } else {
        store<T>({to.narrow_ + columns.begin}, at, sum.rounded());
      }
    });
  }

  /// The same for whole rows, on all threads.
  void write_all(const Context& context, std::int64_t width, const WideVector<C>* totals,
                 std::int64_t bands, std::int64_t stride) const {
    parallel_tasks(context, pieces_of(width, kLanes<C>), is_wanted() ? bands * width : 0,
                   [&](Interval vectors) {
                     write({vectors.begin * kLanes<C>, std::min(vectors.end * kLanes<C>, width)},
                           totals + vectors.begin, bands, stride);
                   });
  }

 private:
  C* wide_ = nullptr;
  T* narrow_ = nullptr;
};

template <class Sum>
void clear(Sum* sums, std::int64_t count) {
  std::memset(static_cast<void*>(sums), 0, count * sizeof(Sum));
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
