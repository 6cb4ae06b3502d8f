// How a matrix with long rows is cut into stripes of columns, and the inputs that go by column.
#if defined(KERNELGATE_CPU_STRIPES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_STRIPES_INL_H
#undef KERNELGATE_CPU_STRIPES_INL_H
#else
#define KERNELGATE_CPU_STRIPES_INL_H
#endif

#include "kernels/cpu/sums-inl.h"
#include "kernels/ops/rows.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// Columns in a stripe: enough to read whole pages, few enough for their weights to stay in L1.
inline constexpr std::int64_t kStripe = 2048;

/// Whether threads share out columns, and not rows. That reads a normalised matrix twice, and so is
/// kept for rows that overflow L2, or that are too few to share.
inline bool is_striped(Rows rows) {
  if (rows.count == 0) return false;
  return rows.width > 32 * kStripe || (rows.width > 2 * kStripe && rows.count <= 64);
}

/// Calls work(columns, thread) for each stripe, on all threads.
template <class Work>
void parallel_stripes(const Context& context, Rows rows, const Work& work) {
  parallel_tasks(context, pieces_of(rows.width, kStripe), rows.count * rows.width,
                 [&](Interval own, int thread) {
                   for (std::int64_t stripe = own.begin; stripe < own.end; ++stripe) {
                     work(piece(stripe, kStripe, rows.width), thread);
                   }
                 });
}

/// Two sums for each row and stripe, in scratch memory.
template <class C>
struct StripeSums {
  Pair<Wide<C>>* sums;
  Rows rows;

  static std::int64_t length(Rows rows) { return rows.count * pieces_of(rows.width, kStripe); }

  /// A stripe's rows lie side by side.
  Pair<Wide<C>>& at(std::int64_t row, Interval columns) const {
    return sums[columns.begin / kStripe * rows.count + row];
  }

  Pair<Wide<C>> of_row(std::int64_t row) const {
    return add_up<C>(sums + row, pieces_of(rows.width, kStripe), rows.count);
  }
};

/// An input such as layer_norm's `scale`: of T or of C, or absent and then `fallback` throughout.
/// `offset` is added to one that is present.
template <class T, class C = Compute<T>>
class PerColumn {
 public:
  PerColumn(std::span<const Tensor> input, C fallback, C offset = 0)
      : fallback_(fallback), offset_(offset) {
    if (input.empty()) return;
    if (input.front().dtype() == dtype_of<C>()) {
      wide_ = input.front().data<C>();
    } else {
      narrow_ = input.front().data<T>();
    }
  }

  /// The values of `columns`, from the first of them on. They may be put in `buffer`.
  HWY_NOINLINE const C* read(Interval columns, C* buffer) const {
    const C* values = read_without_offset(columns, buffer);
    if (offset_ == 0 || (wide_ == nullptr && narrow_ == nullptr)) return values;
    std::transform(values, values + columns.size(), buffer,
                   [this](C value) { return offset_ + value; });
    return buffer;
  }

  /// Without the offset.
  Wide<C> operator[](std::int64_t column) const {
    if (wide_ != nullptr) return wide_[column];
    return narrow_ != nullptr ? widen(narrow_[column]) : fallback_;
  }

 private:
  const C* read_without_offset(Interval columns, C* buffer) const {
    if (wide_ != nullptr) return wide_ + columns.begin;
    if (narrow_ == nullptr) {
      std::fill_n(buffer, columns.size(), fallback_);
      return buffer;
    }
    for_each_vector<C>({0, columns.size()},
                       [buffer, from = narrow_ + columns.begin](auto at)
                           HWY_ATTR { store<C>({buffer}, at, load(from, at)); });
    return buffer;
  }

  const C* wide_ = nullptr;
  const T* narrow_ = nullptr;
  C fallback_;
  C offset_;
};

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
