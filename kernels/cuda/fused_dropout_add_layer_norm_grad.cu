// layer_norm_grad, whose second pass over a row also masks it and sums its columns. dropout's
// factor joins the row's own, so that it cannot magnify an underflow.
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"
#include "kernels/cuda/layer_norm_grad.cuh"
#include "kernels/ops/dropout_factor.h"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct BothGradients {
  /// A third sum for each column leaves registers for half as many columns.
  static constexpr int kPacks = sizeof(T) == 2 ? 1 : 2;
  static constexpr int kSums = 3;

  /// Each is null if the call does not have it.
  Pointer<T> dresidual;
  Pointer<T> dx;
  Pointer<const std::uint8_t> mask;
  bool has_dx_bias;
  bool drops_all;
  C factor;

  constexpr bool is_wanted() const { return dresidual || dx || has_dx_bias; }
  bool is_aligned() const { return aligned<kLanes<T>>(dresidual, dx, mask); }

  template <class At>
  __device__ auto write(std::int64_t first, At at, const Pack<C, At::kSize>& bracket, C s) const {
    Pack<std::uint8_t, At::kSize> kept{};
    if (mask) kept = load(mask + first, at);
    const C both = s * factor;
    const auto masked = by_lane<At::kSize>([&](int lane) {
      return drops_all || (mask && kept[lane] == 0) ? 0 : bracket[lane] * both;
    });
    if (dresidual) store(dresidual + first, at, [&](int lane) { return bracket[lane] * s; });
    if (dx) store(dx + first, at, [&](int lane) { return masked[lane]; });
    return masked;
  }
};

template <class T>
void fused_gradient(Stream& stream, const Call& call) {
  const bool training = !call.flag("is_test");
  const BothGradients<T> gradients{
      output<T>(call, "dresidual"),
      output<T>(call, "dx"),
      training ? input<std::uint8_t>(call, "mask") : Pointer<const std::uint8_t>(),
      call.has_output("dx_bias"),
      training && call.real("p") == 1,
      static_cast<Compute<T>>(dropout_factor(call))};
  norm_gradient::differentiate<T>(stream, call, call.input("sum"), gradients,
                                  call.outputs("dx_bias"));
}

}  // namespace

void add_fused_dropout_add_layer_norm_grad(Entries& entries) {
  add_floats(entries, fused_dropout_add_layer_norm_grad_schema(),
             {fused_gradient<float>, fused_gradient<double>, fused_gradient<Float16>,
              fused_gradient<BFloat16>});
}

}  // namespace KERNELGATE_CUDA
