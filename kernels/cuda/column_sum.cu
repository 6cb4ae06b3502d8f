// One pass over x. Eight rows are added in C, and those sums in twice its precision.
#include "kernelgate/ops/column_sum.h"
#include "kernels/cuda/columns.cuh"

#include "kernels/cuda/operators.h"

namespace KERNELGATE_CUDA {
namespace {

template <class T, class C = Compute<T>>
struct SumOverBands {
  Pointer<const Wide<C>> partials;
  Rows bands;
  int across;
  Pointer<T> result;

  __device__ void operator()() const {
    const std::int64_t column = std::int64_t{blockIdx.x} * across + threadIdx.x % across;
    Wide<C> sum = 0;
    if (column < bands.width) {
      for (std::int64_t band = threadIdx.x / across; band < bands.count; band += kBlock / across) {
        sum = sum + partials.read(band * bands.width + column);
      }
    }
    sum = sum_in_block(sum, across);
    if (threadIdx.x / across == 0 && column < bands.width) result.write(column, narrow<T>(sum));
  }
};

template <class T>
struct Elements {
  Pointer<const T> x;
  std::int64_t width;

  template <class At>
  __device__ auto operator()(std::int64_t row, At at) const {
    const auto pack = load(x + row * width, at);
    return by_lane<At::kSize>([&](int lane) { return widen(pack[lane]); });
  }
};

/// Calls visit(T()) for a floating-point type.
template <class Visit>
void with_type(DType dtype, const Visit& visit) {
  if (dtype == DType::f32) visit(float());
  if (dtype == DType::f64) visit(double());
  if (dtype == DType::f16) visit(Float16());
  if (dtype == DType::bf16) visit(BFloat16());
}

void sum_matrix(Stream& stream, const Call& call) {
  const Tensor& x = call.input("x");
  sum_columns(stream, x, {x.shape()[0], x.shape()[1]}, call.output("y"));
}

}  // namespace

void write_column_sums(Stream& stream, const void* partials, Rows bands, const Tensor& result) {
  // Two sectors of a band at a time, which leaves most threads for going down the bands.
  const int across = threads_across(bands.width, bands.count, 8);
  with_type(result.dtype(), [&]<class T>(T) {
    using Partial = Wide<Compute<T>>;
    const Pointer<const Partial> from(static_cast<const Partial*>(partials));
    stream.launch(
        {divide_up(bands.width, across), kBlock, block_sum_bytes<Partial>(kBlock, across)},
        SumOverBands<T>{from, bands, across, Pointer<T>(result)});
  });
}

void sum_columns(Stream& stream, const Tensor& x, Rows rows, const Tensor& result) {
  with_type(x.dtype(), [&]<class T>(T) {
    const Pointer<const T> from(x);
    sum_terms<T>(stream, Elements<T>{from, rows.width}, rows, aligned<kLanes<T>>(from), result);
  });
}

void add_column_sum(Entries& entries) {
  add_floats(entries, column_sum_schema(), {sum_matrix, sum_matrix, sum_matrix, sum_matrix});
}

}  // namespace KERNELGATE_CUDA
