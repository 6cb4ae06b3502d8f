#include "kernelgate/ops/layer_norm.h"
#include "kernels/cpu/operators.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/layer_norm.cc"
#include <hwy/foreach_target.h>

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
void forward(Context& context, const Call& call) {
  Normalizer<T>(context, call)
      .run(context, Given<T>{call.input("x").data<T>(), normalized_rows(call).width});
}

void add_kernels(Backend& backend) {
  add_float_kernels(backend, layer_norm_schema(),
                    {forward<float>, forward<double>, forward<Float16>, forward<BFloat16>});
}

}  // namespace
}  // namespace kernelgate::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void kernelgate::cpu::add_layer_norm(Backend& backend, Target target) {
  KERNELGATE_ON_TARGET(target, add_kernels)(backend);
}
#endif
