#include "kernelgate/ops/layer_norm.h"
#include "kernels/cuda/layer_norm_grad.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct InputGradient {
  /// 16 columns to a thread, or 8 of f64. With their sums they take 128 registers.
  static constexpr int kPacks = sizeof(T) == 2 ? 2 : 4;
  static constexpr int kSums = 2;

  /// Null if it is left out.
  Pointer<T> dx;

  constexpr bool is_wanted() const { return static_cast<bool>(dx); }
  bool is_aligned() const { return aligned<kLanes<T>>(dx); }

  template <class At>
  __device__ void write(std::int64_t first, At at, const Pack<C, At::kSize>& bracket, C s) const {
    store(dx + first, at, [&](int lane) { return bracket[lane] * s; });
  }
};

template <class T>
void norm_backward(Stream& stream, const Call& call) {
  norm_gradient::differentiate<T>(stream, call, call.input("x"),
                                  InputGradient<T>{output<T>(call, "dx")}, {});
}

}  // namespace

void add_layer_norm_grad(Entries& entries) {
  add_floats(entries, layer_norm_grad_schema(),
             {norm_backward<float>, norm_backward<double>, norm_backward<Float16>,
              norm_backward<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
