#include "kernelgate/ops/layer_norm.h"
#include "kernels/xpu/layer_norm.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct ReadRows {
  static constexpr int kBytesPerColumn = 0;

  Global<T> x;

  struct Stager {
    Stager(Core& /*core*/, const ReadRows& source, int /*size*/) : x(source.x) {}
    void stage_columns(Segment /*segment*/) {}
    void stage(std::int64_t first, int count, Local<T>& buffer) { buffer.fill(x + first, count); }

    Global<T> x;
  };
};

template <class T>
void norm_forward(Driver& driver, const Call& call) {
  norm::normalize_rows<T>(driver, call, call.input("x"), ReadRows<T>{input<T>(call, "x")});
}

}  // namespace

void add_layer_norm(Operators& operators) {
  operators.add_floats(layer_norm_schema(),
                       {norm_forward<float>, norm_forward<Float16>, norm_forward<BFloat16>});
}

}  // namespace kernelgate::xpu
