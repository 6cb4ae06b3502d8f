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

  /// What pass 0 or 1 over a batch's `row` calls for each vector. Each asks for half of the batch
  /// that follows `rows`.
  template <class T>
  auto asker(const T* matrix, Interval rows, std::int64_t row, std::int64_t pass) const {
    const std::int64_t first = rows.end * rows_.width + (pass * size() + row * rows_.width) / 2;
    return [=](auto at) HWY_ATTR { prefetch_halved(at, matrix, first); };
  }

 private:
  static constexpr std::int64_t kElements = 2048;

  std::int64_t count() const { return pieces_of(rows_.count, height_); }

  Rows rows_;
  std::int64_t height_;
};

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
