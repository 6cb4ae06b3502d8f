#include "kernels/xpu/layer_norm_grad.h"
#include "kernelgate/ops/layer_norm.h"
#include "kernels/xpu/operators.h"

namespace kernelgate::xpu {
namespace {

template <class T>
struct InputGradient {
  static constexpr int kBytesPerColumn = 0;
  static constexpr int kSums = 2;

  /// Null if it is left out.
  Global<T> dx;

  bool is_wanted() const { return static_cast<bool>(dx); }

  void write(Core& /*core*/, norm_gradient::Staged<T>& row, norm_gradient::RowMeans means,
             ColumnSums& /*third*/) const {
    for_each_vector(row.count(),
                    [&](At at) { row.dy().store(at, row.bracket(at, means) * row.s()); });
    row.dy().drain(dx + row.first(), row.count());
  }
};

template <class T>
void norm_backward(Driver& driver, const Call& call) {
  norm_gradient::differentiate<T>(driver, call, call.input("x"),
                                  InputGradient<T>{output<T>(call, "dx")}, {});
}

}  // namespace

void add_layer_norm_grad(Operators& operators) {
  operators.add_floats(layer_norm_grad_schema(),
                       {norm_backward<float>, norm_backward<Float16>, norm_backward<BFloat16>});
}

}  // namespace kernelgate::xpu
