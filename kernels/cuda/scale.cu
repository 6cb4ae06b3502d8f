// One pass. Where x + bias overflows and the result would not, the element is redone at half size.
#include "kernelgate/ops/scale.h"
#include "kernels/cuda/tiles.cuh"
#include "kernels/ops/wrapping_scale.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class C>
struct ScaleThenAdd {
  C scale;
  C bias;

  __device__ C operator()(C x) const { return std::fma(x, scale, bias); }
};

template <class C>
struct AddThenScale {
  C scale;
  C bias;

  __device__ C operator()(C x) const {
    const C sum = x + bias;
    return std::isinf(sum) ? 2 * (std::fma(x, C{0.5}, bias / 2) * scale) : sum * scale;
  }
};

template <class T>
void scale_floats(Stream& stream, const Call& call) {
  using C = Compute<T>;
  const auto scale = static_cast<C>(call.real("scale"));
  const auto bias = static_cast<C>(call.real("bias"));
  if (call.flag("bias_after_scale")) {
    transform<T>(stream, call.input("x"), call.output("y"), ScaleThenAdd<C>{scale, bias});
  } else {
    transform<T>(stream, call.input("x"), call.output("y"), AddThenScale<C>{scale, bias});
  }
}

template <class Bits>
void scale_integers(Stream& stream, const Call& call) {
  transform<Bits>(stream, call.input("x"), call.output("y"), WrappingScale<Bits>::of(call));
}

}  // namespace

void add_scale(Entries& entries) {
  const Schema& schema = scale_schema();
  add_floats(
      entries, schema,
      {scale_floats<float>, scale_floats<double>, scale_floats<Float16>, scale_floats<BFloat16>});
  entries.push_back({&schema, DType::i8, scale_integers<std::uint8_t>});
  entries.push_back({&schema, DType::u8, scale_integers<std::uint8_t>});
  entries.push_back({&schema, DType::i16, scale_integers<std::uint16_t>});
  entries.push_back({&schema, DType::i32, scale_integers<std::uint32_t>});
  entries.push_back({&schema, DType::i64, scale_integers<std::uint64_t>});
}

}  // namespace KERNELGATE_CUDA
