// How the loops that run for each element get the CPU's vectors. No result depends on their width,
// because the compiler may neither fuse nor reorder arithmetic.
#pragma once

#include <array>
#include <cstdint>

namespace kernelgate::reference {

#ifdef __x86_64__
template <class Work>
[[gnu::flatten, gnu::target("avx2")]] void inlined_for_avx2(const Work& work) {
  work();
}

/// Runs `work` with every call in it inlined, and on AVX2 if the CPU has that.
template <class Work>
void vectorised(const Work& work) {
  if (__builtin_cpu_supports("avx2")) return inlined_for_avx2(work);
  work();
}
#else
template <class Work>
[[gnu::flatten]] void vectorised(const Work& work) {
  work();
}
#endif

/// 1 if all of them hold, and otherwise 0. Unlike `&&`, it makes no branch.
template <class... Conditions>
std::int64_t flag(Conditions... holds) {
  return (static_cast<std::int64_t>(holds) & ...);
}

/// Calls step(0) … step(count − 1), none of which reads what another writes.
template <class Step>
void for_each_lane(std::int64_t count, Step step) {
  vectorised([count, &step] {
    // The compiler knows that no store changes a local copy.
    const Step local = step;
#pragma omp simd
    for (std::int64_t index = 0; index < count; ++index) {
      local(index);
    }
  });
}

/// Whether holds(index) for any index. It is called for each, as for_each_lane's step is.
template <class Holds>
bool any_lane(std::int64_t count, Holds holds) {
  std::int64_t found = 0;
  vectorised([count, &holds, &found] {
    const Holds local = holds;
    std::int64_t any = 0;
#pragma omp simd reduction(| : any)
    for (std::int64_t index = 0; index < count; ++index) {
      any |= static_cast<std::int64_t>(local(index));
    }
    found = any;
  });
  return found != 0;
}

/// Combines `start`, which must change no value, and term(0) … term(count − 1) in several chains.
template <class Combine, class Term>
double fold_lanes(std::int64_t count, double start, Combine combine, Term term) {
  constexpr std::int64_t kChains = 16;
  const std::int64_t whole = count / kChains * kChains;
  double total = start;
  vectorised([=, &total] {
    std::array<double, kChains> chains;
    chains.fill(start);
    for (std::int64_t index = 0; index < whole; index += kChains) {
#pragma omp simd simdlen(kChains)
      for (std::int64_t chain = 0; chain < kChains; ++chain) {
        chains[chain] = combine(chains[chain], term(index + chain));
      }
    }
    for (std::int64_t index = whole; index < count; ++index) {
      chains[index - whole] = combine(chains[index - whole], term(index));
    }
#pragma GCC unroll 16
    for (std::int64_t chain = kChains - 1; chain > 0; --chain) {
      chains[chain / 2] = combine(chains[chain / 2], chains[chain]);
    }
    total = chains[0];
  });
  return total;
}

}  // namespace kernelgate::reference
