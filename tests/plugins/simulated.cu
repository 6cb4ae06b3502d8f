// column_sum in f32, in the forms that CUDA source takes, and with the fault that MISBEHAVE names.
#include <cuda_fp16.h>
#include <kernelgate/plugin.h>

#include <algorithm>
#include <string>

namespace sums {

enum Fault { none, no_barrier, early_return, overrun, misaligned, past_shared, atomics };
constexpr int kLanes = 8;

template <class T, int kRows>
__global__ void __launch_bounds__(256)
    add(const T* __restrict__ x, T* y, int rows, int columns, Fault fault) {
  extern __shared__ __align__(16) unsigned char bytes[];
  T* parts = reinterpret_cast<T*>(bytes);
  const int column = blockIdx.y;
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  T sum = 0;
  for (int row = thread; row < rows + (fault == overrun ? 9 : 0); row += kLanes * kRows) {
    if (fault == atomics) atomicAdd(&y[column], x[row * columns + column]);
    sum += __ldg(&x[row * columns + column]);
  }
  if (fault == atomics || (fault == early_return && thread == 3)) return;
  if (fault == misaligned) sum += reinterpret_cast<const float4*>(x + 1)->x;
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    sum += __shfl_xor_sync(0xFFFFFFFF, sum, distance, kLanes);
  }
  if (__any_sync(0xFFFFFFFF, thread == 5) != (thread < 32)) sum = NAN;
  if (__syncthreads_count(thread % 4 == 0) != kLanes * kRows / 4) sum = NAN;
  if (threadIdx.x == 0) parts[threadIdx.y + (fault == past_shared ? 1 : 0)] = sum;
  if (fault != no_barrier) __syncthreads();
  if (thread != 0) return;
  for (int part = 1; part < kRows; ++part) {
    sum += parts[part];
  }
  y[column] = sum;
}

__global__ void nothing() {}

}  // namespace sums

#define LAUNCH_NOTHING(threads) sums::nothing<<<1, threads>>>()

static KgStatus column_sum(const KgCall* call) {
  const std::string asked = getenv("MISBEHAVE") ? getenv("MISBEHAVE") : "";
  const std::string faults[] = {"",           "no_barrier",  "early_return", "overrun",
                                "misaligned", "past_shared", "atomics"};
  const int fault = (std::find(faults, std::end(faults), asked) - faults) % std::size(faults);
  LAUNCH_NOTHING(asked == "large_block" ? 2048 : 1);

  constexpr int kRows = 5;
  const DLTensor* x = kg_tensor(call, "x");
  float* y = (float*)kg_data(call, "y");
  cudaMemsetAsync(y, 0, x->shape[1] * sizeof(float), (cudaStream_t)call->stream);
  sums::add<float, kRows>
      <<<dim3(1, x->shape[1]), dim3(sums::kLanes, kRows), kRows * sizeof(float)>>>(
          (const float*)x->data, y, x->shape[0], x->shape[1], (sums::Fault)fault);
  return KG_OK;
}

const KgPlugin* kernelgate_plugin() {
  static const KgKernel kernel = {"column_sum", "f32", column_sum};
  static const KgPlugin plugin = {KG_ABI_VERSION, "mine", kDLCUDA, &kernel, 1};
  return &plugin;
}
