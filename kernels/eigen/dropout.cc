#include "kernels/eigen/dropout.h"

#include "kernels/eigen/backend.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void apply(const Call& call, const Tensor& x, std::span<const Tensor> mask, const Tensor& y,
           Interval range) {
  drop(call, mask, range, load<T>(x, range),
       [&](const auto& result) { store<T>(y, range, result); });
}

template <class T>
void dropout_forward(Context& context, const Call& call) {
  for_each_block(context, call.input("x").elements(), [&](Interval range) {
    if (!call.flag("is_test")) draw_mask(call, range);
    apply<T>(call, call.input("x"), call.outputs("mask"), call.output("y"), range);
  });
}

template <class T>
void dropout_gradient(Context& context, const Call& call) {
  for_each_block(context, call.input("dy").elements(), [&](Interval range) {
    apply<T>(call, call.input("dy"), call.inputs("mask"), call.output("dx"), range);
  });
}

}  // namespace

void draw_mask(const Call& call, Interval range) {
  const philox::Stream stream = dropout_stream(call);
  const std::uint32_t threshold = philox::keep_threshold(call.real("p"));
  auto* mask = call.output("mask").data<std::uint8_t>();
  constexpr int kFields = philox::kFieldsPerBlock;
  for (std::int64_t index = range.begin; index < range.end;) {
    const unsigned kept = philox::keep_bits(stream, threshold, index / kFields);
    for (const std::int64_t end = std::min((index / kFields + 1) * kFields, range.end); index < end;
         ++index) {
      mask[index] = kept >> index % kFields & 1;
    }
  }
}

void add_dropout(Backend& backend) {
  add_float_kernels(backend, dropout_schema(),
                    {dropout_forward<float>, dropout_forward<double>, dropout_forward<Float16>,
                     dropout_forward<BFloat16>});
  add_float_kernels(backend, dropout_grad_schema(),
                    {dropout_gradient<float>, dropout_gradient<double>, dropout_gradient<Float16>,
                     dropout_gradient<BFloat16>});
}

}  // namespace kernelgate::eigen
