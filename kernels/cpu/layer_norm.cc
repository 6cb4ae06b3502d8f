#include "kernelgate/ops/layer_norm.h"
#include "kernels/cpu/layer_norm-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kernelgate::cpu::HWY_NAMESPACE {
namespace {

/// A Source that is an input as it stands.
template <class T>
struct Given {
  const T* stored;
  std::int64_t width;
  const T* read = stored;

  static std::int64_t room_for(std::int64_t /*elements*/) { return 0; }

  const T* make(Tile tile, std::int64_t /*ahead*/, std::byte* /*room*/) const {
    return stored + tile.rows.begin * width + tile.columns.begin;
  }
};

template <class T>
void norm_forward(Context& context, const Call& call) {
  LayerNormForward<T>(context, call)
      .run(context, Given<T>{call.input("x").data<T>(), normalized_rows(call).width});
}

}  // namespace

void add_layer_norm(Backend& backend) {
  add_float_kernels(
      backend, layer_norm_schema(),
      {norm_forward<float>, norm_forward<double>, norm_forward<Float16>, norm_forward<BFloat16>});
}

}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
