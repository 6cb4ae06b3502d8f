// The vector unit divides, and the scalar unit, which has the integers, makes the codes.
#include "kernels/ops/fp8.h"

#include "kernels/xpu/operators.h"
#include "kernels/xpu/reduce_rows.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct QuantizeFp8 {
  using Element = T;
  using Sums = LargestMagnitude;
  static constexpr bool kWrites = true;

  Fp8 format;
  Global<T> x;
  Global<std::uint8_t> y;
  Global<float> scales;

  void read(StagedSegment<T>& own, bool /*is_second_read*/) const {
    own.main.fill(x + own.first, own.count);
  }

  Sums summarize(const StagedSegment<T>& own) const {
    Sums largest;
    for_each_vector(own.count, [&](At at) {
      const Vector values = own.main.load(at);
      for (int lane = 0; lane < at.count; ++lane) {
        largest = largest + Sums::of(values[lane]);
      }
    });
    return largest;
  }

  Pair<float> conclude(Core& core, std::int64_t block, Sums largest, bool is_leader) const {
    const float scale = format.scale_for(largest);
    if (is_leader) put(core, scales + block, scale);
    return {scale, 0};
  }

  void write(Core& core, StagedSegment<T>& own, Pair<float> values) const {
    Local<std::uint8_t> codes(core, own.count);
    for_each_vector(own.count, [&](At at) {
      const Vector scaled = own.main.load(at) / values.first;
      for (int lane = 0; lane < at.count; ++lane) {
        codes.set(at.index + lane, format.encode(scaled[lane]));
      }
    });
    codes.drain(y + own.first, own.count);
  }
};

template <class T>
void quantize(Driver& driver, const Call& call) {
  reduce_rows(driver,
              QuantizeFp8<T>{Fp8::of(call), input<T>(call, "x"), output<std::uint8_t>(call, "y"),
                             output<float>(call, "scales")},
              blocks_of(call));
}

}  // namespace

void add_quantize_fp8(Operators& operators) {
  operators.add_floats(quantize_fp8_schema(),
                       {quantize<float>, quantize<Float16>, quantize<BFloat16>});
}

}  // namespace kernelgate::xpu
