#include "kernelgate/ops/layer_norm.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"
#include "kernels/ops/rows.h"

namespace kernelgate::eigen {
namespace {

template <class T, class C>
void store_columns(std::span<Tensor> output, const Array<C>& sums) {
  if (output.empty()) return;
  if (output.front().dtype() == dtype_of<C>()) {
    store<C>(output.front(), {0, sums.size()}, sums);
  } else {
    store<T>(output.front(), {0, sums.size()}, sums);
  }
}

template <class T>
void gradient(Context& context, const Call& call) {
  using C = Compute<T>;
  const Rows rows = normalized_rows(call);
  const std::int64_t width = rows.width;
  const Array<C> scale = columns<T>(call.inputs("scale"), width, C{1});
  const auto epsilon = static_cast<C>(call.real("epsilon"));
  const C* mean = call.input("mean").data<C>();
  const C* variance = call.input("variance").data<C>();

  // The sums of dscale, then those of dbias.
  const Array<C> sums =
      sum_rows<C>(context, rows.count, 2 * width, [&](std::int64_t row, auto band) {
        thread_local Array<C> h;
        thread_local Array<C> dy;
        const Interval range{row * width, (row + 1) * width};
        const C s = 1 / std::sqrt(variance[row] + epsilon);
        h = (load<T>(call.input("x"), range) - mean[row]) * s;
        dy = load<T>(call.input("dy"), range);
        band.head(width) += dy * h;
        band.tail(width) += dy;
        if (!call.has_output("dx")) return;
        const C q_mean = blocked_sum(dy * scale) / static_cast<C>(width);
        const C qh_mean = blocked_sum(dy * scale * h) / static_cast<C>(width);
        store<T>(call.output("dx"), range, s * (dy * scale - q_mean - h * qh_mean));
      });
  store_columns<T, C>(call.outputs("dscale"), sums.head(width));
  store_columns<T, C>(call.outputs("dbias"), sums.tail(width));
}

}  // namespace

void add_layer_norm_grad(Backend& backend) {
  add_float_kernels(backend, layer_norm_grad_schema(),
                    {gradient<float>, gradient<double>, gradient<Float16>, gradient<BFloat16>});
}

}  // namespace kernelgate::eigen
