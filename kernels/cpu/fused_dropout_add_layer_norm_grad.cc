// layer_norm_grad, whose second pass also masks dx and sums its columns. dropout's
// factor joins the row's own, so that it cannot magnify an underflow.
#include "kernelgate/ops/fused_dropout_add_layer_norm.h"
#include "kernels/cpu/layer_norm_grad-inl.h"
#include "kernels/ops/dropout_factor.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

template <class T, class C = Compute<T>>
struct BothGradients {
  static constexpr std::int64_t kSums = 3;

  /// Each is null if the call does not have it.
  Output<T> dresidual;
  Output<T> dx;
  const std::uint8_t* mask;
  bool has_dx_bias;
  bool drops_all;
  C factor;

  bool is_wanted() const { return dresidual.data != nullptr || dx.data != nullptr || has_dx_bias; }

  template <class Bracket>
  HWY_INLINE void write(std::int64_t first, std::int64_t count, const Bracket& bracket, Vector<C> s,
                        C* sums, std::int64_t ahead) const {
    const auto in_row = [first](Output<T> output) {
      return output.data != nullptr ? output + first : Output<T>();
    };
    const std::uint8_t* keep = mask != nullptr ? mask + first : nullptr;
    const Vector<C> both = s * splat(factor);
    const auto values = [&, is_zero = drops_all](auto at) HWY_ATTR {
      const Vector<C> value = bracket(at);
      Vector<C> masked = is_zero ? hn::Zero(Tag<C>()) : value * both;
      if (keep != nullptr) {
        prefetch(at, keep, at.index + ahead);
        masked = hn::IfThenZeroElse(is_dropped<C>(keep, at), masked);
      }
      store<C>({sums}, at, load<C>(sums, at) + masked);
      return std::array{masked, value * s};
    };
    store_both({0, count}, values, in_row(dx), in_row(dresidual));
  }
};

template <class T>
void fused_backward(Context& context, const Call& call) {
  const bool training = !call.flag("is_test");
  const BothGradients<T> gradients{gradient_output<T>(context, call, "dresidual"),
                                   gradient_output<T>(context, call, "dx"),
                                   training ? call.input("mask").data<std::uint8_t>() : nullptr,
                                   call.has_output("dx_bias"),
                                   training && call.real("p") == 1,
                                   static_cast<Compute<T>>(dropout_factor(call))};
  const auto sums = [&call](std::string_view name) { return ColumnOutput<T>(call.outputs(name)); };
  LayerNormBackward<T, BothGradients<T>>(call, call.input("sum"), gradients)
      .run(context, {sums("dscale"), sums("dbias"), sums("dx_bias")});
}

}  // namespace

void add_fused_dropout_add_layer_norm_grad(Backend& backend) {
  add_float_kernels(backend, fused_dropout_add_layer_norm_grad_schema(),
                    {fused_backward<float>, fused_backward<double>, fused_backward<Float16>,
                     fused_backward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
