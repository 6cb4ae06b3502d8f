// Short rows go in batches that fit L1, a pass at a time, so that the end of one row's reduction
// overlaps the start of the next. The passes ask for the next batch, so that memory is never idle.
#if defined(KERNELGATE_CPU_BATCHES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_BATCHES_INL_H
#undef KERNELGATE_CPU_BATCHES_INL_H
#else
#define KERNELGATE_CPU_BATCHES_INL_H
#endif

#include "kernels/cpu/sums-inl.h"
#include "kernels/ops/rows.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

class Batches {
 public:
  static constexpr std::int64_t kMostRows = 32;

  explicit Batches(Rows rows)
      : rows_(rows), height_(std::clamp<std::int64_t>(kElements / rows.width, 1, kMostRows)) {}

  /// The elements of a full batch.
  std::int64_t size() const { return height_ * rows_.width; }

  /// Each thread's number is below it.
  std::int64_t threads(const Context& context) const {
    return std::min<std::int64_t>(context.options().threads, count());
  }

  /// Calls work(rows, thread) for each batch, on all threads.
  template <class Work>
  void for_each(const Context& context, const Work& work) const {
    parallel_tasks(context, count(), rows_.count * rows_.width, [&](Interval own, int thread) {
      for (std::int64_t number = own.begin; number < own.end; ++number) {
        work(piece(number, height_, rows_.count), thread);
      }
    });
  }

  /// Whether a matrix of T is so small that it is probably in the cache.
  template <class T>
  bool are_cached() const {
    return rows_.count * rows_.width * sizeof(T) <= kCachedBytes;
  }

  /// What pass 0 or 1 over a batch's `row` calls for each vector. Each asks for half of the batch
  /// that follows `rows`, unless that is cached.
  template <class T>
  auto asker(const T* matrix, Interval rows, std::int64_t row, std::int64_t pass) const {
    const std::int64_t first = rows.end * rows_.width + (pass * size() + row * rows_.width) / 2;
    const bool is_large = !are_cached<T>();
    return [=](auto at) HWY_ATTR {
      if (is_large) prefetch_halved(at, matrix, first);
    };
  }

 private:
  static constexpr std::int64_t kElements = 2048;
  /// Asking for lines that are in the cache costs an f32 kernel a tenth of its speed.
  static constexpr std::size_t kCachedBytes = 4 << 20;

  std::int64_t count() const { return pieces_of(rows_.count, height_); }

  Rows rows_;
  std::int64_t height_;
};

/// A sum for each row of a batch. Adding up one vector's lanes takes a shuffle for each halving,
/// but as many vectors as there are lanes take under two shuffles each.
template <class C>
class RowTotals {
 public:
  HWY_INLINE void put(std::int64_t row, const WideVector<C>& sum) {
    if constexpr (kTogether > 1) {
      lanes_[row] = sum.lower + sum.upper;
    } else {
      totals_[row] = sum.total();
    }
  }

  /// The totals of the first `rows`, each of which has been put. Copies of the last fill its
  /// vector.
  HWY_INLINE Wide<C>* finish(std::int64_t rows) {
    if constexpr (kTogether > 1) {
      for (std::int64_t first = 0; first < rows; first += kTogether) {
        hn::StoreU(halved<kTogether>(first, rows - 1), Tag<double>(), totals_ + first);
      }
    }
    return totals_;
  }

 private:
  static constexpr std::int64_t kTogether = std::is_same_v<C, float> ? kLanes<double> : 1;

  /// The lanes of kRows rows, side by side in one vector. `last` stands in for the rows past it.
  template <std::int64_t kRows>
  HWY_INLINE Vector<double> halved(std::int64_t first, std::int64_t last) const {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (kRows > 1) {
      const Vector<double> front = halved<kRows / 2>(first, last);
      const Vector<double> back = halved<kRows / 2>(first + kRows / 2, last);
      return hn::ConcatEven(Tag<double>(), back, front) + hn::ConcatOdd(Tag<double>(), back, front);
    }
#endif
    return lanes_[std::min(first, last)];
  }

  Vector<double> lanes_[Batches::kMostRows];
  Wide<C> totals_[Batches::kMostRows];
};

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
