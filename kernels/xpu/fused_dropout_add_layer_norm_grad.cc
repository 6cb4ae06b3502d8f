// layer_norm_grad, whose last step on a segment also masks it and sums its columns. dropout's
// factor joins the row's own, so that it cannot magnify an underflow.
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"
#include "kernels/xpu/layer_norm_grad.h"
#include "kernels/xpu/masks.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct BothGradients {
  static constexpr int kBytesPerColumn = 1;
  static constexpr int kSums = 3;

  /// Each is null if the call does not have it.
  Global<T> dresidual;
  Global<T> dx;
  Global<std::uint8_t> mask;
  bool has_dx_bias;
  bool drops_all;
  float factor;

  bool is_wanted() const { return dresidual || dx || has_dx_bias; }

  void write(Core& core, norm_gradient::Staged<T>& row, norm_gradient::RowMeans means,
             ColumnSums& dx_bias) const {
    Local<std::uint8_t> kept(core, row.count());
    if (mask) kept.fill(mask + row.first(), row.count());
    for_each_vector(row.count(), [&](At at) {
      const Vector bracket = row.bracket(at, means);
      Vector masked = drops_all ? 0.0F : bracket * (row.s() * factor);
      if (mask) masked = select(kept_lanes(kept, at), masked, 0.0F);
      if (has_dx_bias) dx_bias.add(at, masked);
      row.x().store(at, bracket * row.s());
      row.dy().store(at, masked);
    });
    if (dresidual) row.x().drain(dresidual + row.first(), row.count());
    if (dx) row.dy().drain(dx + row.first(), row.count());
  }
};

template <class T>
void fused_gradient(Driver& driver, const Call& call) {
  const bool training = !call.flag("is_test");
  const BothGradients<T> gradients{
      output<T>(call, "dresidual"),
      output<T>(call, "dx"),
      training ? input<std::uint8_t>(call, "mask") : Global<std::uint8_t>(),
      call.has_output("dx_bias"),
      training && call.real("p") == 1,
      static_cast<float>(dropout_factor(call))};
  norm_gradient::differentiate<T>(driver, call, call.input("sum"), gradients,
                                  call.outputs("dx_bias"));
}

}  // namespace

void add_fused_dropout_add_layer_norm_grad(Operators& operators) {
  operators.add_floats(fused_dropout_add_layer_norm_grad_schema(),
                       {fused_gradient<float>, fused_gradient<Float16>, fused_gradient<BFloat16>});
}

}  // namespace kernelgate::xpu
