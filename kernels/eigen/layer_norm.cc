#include "kernelgate/ops/layer_norm.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"
#include "kernels/ops/rows.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void forward(Context& context, const Call& call) {
  using C = Compute<T>;
  const Rows rows = normalized_rows(call);
  const Array<C> scale = columns<T>(call.inputs("scale"), rows.width, C{1});
  const Array<C> bias = columns<T>(call.inputs("bias"), rows.width, C{0});
  const auto epsilon = static_cast<C>(call.real("epsilon"));
  const auto width = static_cast<C>(rows.width);
  const Tensor& input = call.input("x");
  const Tensor& y = call.output("y");
  C* mean = call.output("mean").data<C>();
  C* variance = call.output("variance").data<C>();
  cpu::parallel_tasks(context, rows.count, input.elements(), [&](Interval own) {
    Array<C> x;
    for (std::int64_t row = own.begin; row < own.end; ++row) {
      const Interval range{row * rows.width, (row + 1) * rows.width};
      x = load<T>(input, range);
      mean[row] = blocked_sum(x) / width;
      variance[row] = blocked_sum((x - mean[row]).square()) / width;
      const C s = 1 / std::sqrt(variance[row] + epsilon);
      store<T>(y, range, (x - mean[row]) * s * scale + bias);
    }
  });
}

}  // namespace

void add_layer_norm(Backend& backend) {
  add_float_kernels(backend, layer_norm_schema(),
                    {forward<float>, forward<double>, forward<Float16>, forward<BFloat16>});
}

}  // namespace kernelgate::eigen
