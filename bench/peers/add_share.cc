// Prints the share of the roofline that the unfused chain's add reaches. A slow add would flatter
// the fused layer.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <iostream>

#include "bench/peers/add.h"
#include "bench/roofline.h"
#include "reports/compare/statistics.h"

int main() {
  using namespace kernelgate;
  const std::shared_ptr<const Backend> backend = make_cpu_backend();
  Context context(backend);
  const Shape shape{16384, 2048};
  for (const DType dtype : {DType::f32, DType::f16, DType::bf16}) {
    const Tensor sum(dtype, shape);
    const Tensor term(dtype, shape);
    // A normal number in each type, and small enough to be added many times.
    std::memset(sum.data(), 0x11, sum.bytes());
    std::memset(term.data(), 0x11, term.bytes());
    bench::Roofline roofline(backend, verify::Probe::copy, 2 * sum.bytes(), 0);
    std::vector<bench::Timer> timers = roofline.timers();
    const std::size_t probes = timers.size();
    timers.emplace_back(
        [&] { return backend->time(context, [&] { cpu::add_to(context, sum, term); }); });
    const std::vector<bench::Samples> samples = bench::sample_interleaved("add", timers, 1);
    const bench::Samples& probe =
        *std::ranges::min_element(std::span(samples).first(probes), {}, reports::median);
    const double bytes = 3.0 * sum.bytes() / roofline.bytes_moved();
    std::cout << "add, " << name_of(dtype) << ", " << to_string(shape) << ": "
              << std::lround(100 * bytes * bench::median_ratio(probe, samples.back()))
              << "% of the roofline\n";
  }
}
