// A function of a 16-bit element has 65,536 values, and real data meets few of them, so they are
// looked up. Eight lookups take about five cycles, and an exponential of eight lanes over twice
// that. A shorter polynomial would misround some results, which `strict` does not allow.
#if defined(KERNELGATE_CPU_TABLES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef KERNELGATE_CPU_TABLES_INL_H
#undef KERNELGATE_CPU_TABLES_INL_H
#else
#define KERNELGATE_CPU_TABLES_INL_H
#endif

#include <cfenv>

#include "kernels/cpu/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {

/// AVX-512 computes sixteen lanes about as soon as it would look them up.
template <class T>
inline constexpr bool kIsTabulated = sizeof(T) == 2 && kLanes<float> <= 8;

/// A formula's values at each element of T. `Formula` has no state. It takes a vector, and gives
/// one or a Pair.
template <class T, class Formula>
class Table {
  using Values = std::invoke_result_t<Formula, Vector<float>>;
  static constexpr bool kHasPairs = std::is_same_v<Values, Pair<Vector<float>>>;

 public:
  /// It is made at its first use, in static memory.
  static const Table& get() {
    static const Table table;
    return table;
  }

  HWY_INLINE Values operator()(const T* x, Whole at) const {
    return of_lanes(x + at.index, std::make_index_sequence<kLanes<float>>());
  }
  HWY_INLINE Values operator()(const T* x, Part at) const {
    std::array<T, kLanes<float>> elements{};
    std::copy_n(x + at.index, at.count, elements.begin());
    return (*this)(elements.data(), Whole{0});
  }

 private:
  static constexpr std::int64_t kEntries = 1 << 16;
  using Entry = std::array<float, kHasPairs ? 2 : 1>;

  Table() {
    // Its first caller may flush subnormals, and the next not.
    femode_t callers_mode;
    fegetmode(&callers_mode);
    fesetmode(FE_DFL_MODE);
    for (std::int64_t first = 0; first < kEntries; first += kLanes<float>) {
      const auto bits = hn::Iota(Bits16Tag(), static_cast<std::uint16_t>(first));
      const Values values = Formula()(widen_bits<T>(bits));
      if constexpr (kHasPairs) {
        hn::StoreInterleaved2(values.first, values.second, Tag<float>(), entries_[first].data());
      } else {
        hn::StoreU(values, Tag<float>(), entries_[first].data());
      }
    }
    fesetmode(&callers_mode);
  }

  /// Loads are the bound, so one brings two elements.
  HWY_INLINE const Entry& entry_of(const T* x, std::size_t lane) const {
    if constexpr (kLanes<float> == 1) return entries_[x->bits];
    std::uint32_t two = 0;
    std::memcpy(&two, x + lane / 2 * 2, sizeof(two));
    return entries_[lane % 2 == 0 ? two & 0xFFFF : two >> 16];
  }

  /// A gather instruction takes twice as long.
  template <std::size_t... kEach>
  HWY_INLINE Values of_lanes(const T* x, std::index_sequence<kEach...> /*lanes*/) const {
#if HWY_TARGET == HWY_AVX2
    if constexpr (kHasPairs) {
      const auto four = [&](auto... lanes) HWY_ATTR {
        return _mm256_castpd_ps(_mm256_setr_pd(std::bit_cast<double>(entry_of(x, lanes))...));
      };
      const __m256 even = four(0, 1, 4, 5);
      const __m256 odd = four(2, 3, 6, 7);
      return {{_mm256_shuffle_ps(even, odd, 0x88)}, {_mm256_shuffle_ps(even, odd, 0xDD)}};
    } else {
      return {_mm256_setr_ps(entry_of(x, kEach)[0]...)};
    }
#else
    const auto part = [&](std::size_t which) HWY_ATTR {
      return hn::LoadU(Tag<float>(), std::array{entry_of(x, kEach)[which]...}.data());
    };
    if constexpr (kHasPairs) {
      return {part(0), part(1)};
    } else {
      return part(0);
    }
#endif
  }

  std::array<Entry, kEntries> entries_;
};

/// Gives a function of (x, at), which is the formula of those elements. Either way its bits are the
/// same.
template <class T, class Formula>
auto tabulated() {
  if constexpr (kIsTabulated<T>) {
    return [&table = Table<T, Formula>::get()](const T* x, auto at)
               HWY_ATTR { return table(x, at); };
  } else {
    return [](const T* x, auto at) HWY_ATTR { return Formula()(load(x, at)); };
  }
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
