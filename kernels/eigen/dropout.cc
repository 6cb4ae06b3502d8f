#include "kernels/core/philox.h"
#include "kernels/eigen/arrays.h"
#include "kernels/eigen/backend.h"
#include "kernels/ops/dropout_factor.h"

namespace kernelgate::eigen {
namespace {

template <class T>
void apply(const Call& call, const Tensor& x, std::span<const Tensor> mask, const Tensor& y,
           Interval range) {
  using C = Compute<T>;
  const auto scaled = load<T>(x, range) * static_cast<C>(dropout_factor(call));
  if (call.flag("is_test")) {
    store<T>(y, range, scaled);
  } else if (call.real("p") == 1) {
    mapped<T>(y, range).setZero();
  } else {
    store<T>(y, range, (mapped<std::uint8_t>(mask.front(), range) != 0).select(scaled, C{0}));
  }
}

void draw_mask(const Call& call, Interval range) {
  const philox::Stream stream{static_cast<std::uint64_t>(call.integer("seed")),
                              static_cast<std::uint64_t>(call.integer("offset"))};
  const std::uint32_t threshold = philox::keep_threshold(call.real("p"));
  auto* mask = call.output("mask").data<std::uint8_t>();
  for (std::int64_t first = range.begin; first < range.end; first += philox::kFieldsPerBlock) {
    std::array<std::uint8_t, philox::kFieldsPerBlock> keep{};
    philox::decide_block(stream, threshold, first / philox::kFieldsPerBlock, keep.data());
    std::copy_n(keep.begin(), std::min<std::int64_t>(keep.size(), range.end - first), mask + first);
  }
}

template <class T>
void forward(Context& context, const Call& call) {
  for_each_block(context, call.input("x").elements(), [&](Interval range) {
    if (!call.flag("is_test")) draw_mask(call, range);
    apply<T>(call, call.input("x"), call.outputs("mask"), call.output("y"), range);
  });
}

template <class T>
void gradient(Context& context, const Call& call) {
  for_each_block(context, call.input("dy").elements(), [&](Interval range) {
    apply<T>(call, call.input("dy"), call.inputs("mask"), call.output("dx"), range);
  });
}

}  // namespace

void add_dropout(Backend& backend) {
  add_float_kernels(backend, dropout_schema(),
                    {forward<float>, forward<double>, forward<Float16>, forward<BFloat16>});
  add_float_kernels(backend, dropout_grad_schema(),
                    {gradient<float>, gradient<double>, gradient<Float16>, gradient<BFloat16>});
}

}  // namespace kernelgate::eigen
