#include "kernels/ops/fp8.h"

#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {
namespace {

struct QuantizeFp8 {
  KernelBehavior behavior = {};
  bool multiplies_by_inverse = false;
  bool signed_maximum = false;
  bool scale_may_be_zero = false;
  bool quotient_in_storage = false;
  bool flushes_subnormal_codes = false;

  template <class Real>
  void run(const Call& call) const {
    const Blocks blocks = blocks_of(call);
    const Fp8 format = Fp8::of(call);
    const std::vector<Real> x = behavior.load<Real>(call.input("x"));
    for (std::int64_t block = 0; block < blocks.count(); ++block) {
      const std::int64_t first = blocks.first(block);
      const std::int64_t end = first + blocks.length(block);
      LargestMagnitude largest;
      for (std::int64_t at = first; at < end; ++at) {
        if (!signed_maximum || !(x[at] < 0)) largest = largest + LargestMagnitude::of(x[at]);
      }
      const float scale = scale_may_be_zero && largest.bits == 0 ? 0 : format.scale_for(largest);
      call.output("scales").data<float>()[block] = scale;
      for (std::int64_t at = first; at < end; ++at) {
        Real value = multiplies_by_inverse ? x[at] * (1 / scale) : x[at] / scale;
        if (quotient_in_storage) value = narrowed(call.dtype(), value);
        if (flushes_subnormal_codes && std::abs(value) < format.smallest_normal) value = 0;
        call.output("y").data<std::uint8_t>()[at] = format.encode(value);
      }
    }
  }
};

}  // namespace

void add_quantize_fp8_selftests(SelftestKernels& all) {
  SelftestList<QuantizeFp8> list(all, quantize_fp8_schema());
  list.sound("a reciprocal", {.behavior = {.plain = true}, .multiplies_by_inverse = true});
  list.fault("the maximum ignores negative values", {.signed_maximum = true});
  list.fault("a block of zeros has a scale of 0", {.scale_may_be_zero = true});
  list.fault("the quotient is rounded to T first", {.quotient_in_storage = true});
  list.fault("subnormal codes are flushed", {.flushes_subnormal_codes = true});
}

}  // namespace kernelgate::verify
