// A CUDA plug-in. The same source builds with nvcc for a GPU, and with kernelgate-simcc for the
// simulator: see docs/plugins.md.
#include <cuda_bf16.h>
#include <kernelgate/plugin.h>

#include <initializer_list>

namespace {

constexpr int kThreads = 64;

// Every thread gets the sum over the block.
__device__ float block_sum(float value) {
  __shared__ float by_warp[kThreads / 32];
  for (int distance = 16; distance > 0; distance /= 2) {
    value += __shfl_down_sync(0xFFFFFFFF, value, distance);
  }
  __syncthreads();  // The last sum may still be being read.
  if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = value;
  __syncthreads();
  float sum = 0;
  for (const float part : by_warp) {
    sum += part;
  }
  return sum;
}

template <class T>
__global__ void normalize(const T* x, const T* scale, const T* bias, T* y, float* means,
                          float* variances, int64_t width, float epsilon) {
  const int64_t first = blockIdx.x * width;
  float sum = 0;
  for (int64_t column = threadIdx.x; column < width; column += kThreads) {
    sum += float(x[first + column]);
  }
  const float mean = block_sum(sum) / width;

  sum = 0;
  for (int64_t column = threadIdx.x; column < width; column += kThreads) {
    const float distance = float(x[first + column]) - mean;
    sum += distance * distance;
  }
  const float variance = block_sum(sum) / width;

  const float factor = rsqrtf(variance + epsilon);
  for (int64_t column = threadIdx.x; column < width; column += kThreads) {
    const float normal = (float(x[first + column]) - mean) * factor;
    y[first + column] =
        normal * (scale ? float(scale[column]) : 1) + (bias ? float(bias[column]) : 0);
  }
  if (threadIdx.x != 0) return;
  means[blockIdx.x] = mean;
  variances[blockIdx.x] = variance;
}

template <class T>
KgStatus layer_norm(const KgCall* call) {
  const DLTensor* x = kg_tensor(call, "x");
  for (const char* name : {"scale", "bias"}) {
    const DLTensor* affine = kg_tensor(call, name);
    if (affine && affine->dtype.bits != x->dtype.bits) {
      return kg_refuse(call, KG_UNSUPPORTED, "scale and bias must have the type of x");
    }
  }
  const int64_t width = kg_elements(x, kg_attribute(call, "begin_norm_axis")->integer);
  const int64_t rows = kg_elements(x, 0) / width;
  if (rows == 0) return KG_OK;

  normalize<T><<<rows, kThreads, 0, (cudaStream_t)call->stream>>>(
      (const T*)x->data, (const T*)kg_data(call, "scale"), (const T*)kg_data(call, "bias"),
      (T*)kg_data(call, "y"), (float*)kg_data(call, "mean"), (float*)kg_data(call, "variance"),
      width, kg_attribute(call, "epsilon")->real);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? KG_OK : kg_refuse(call, KG_ERROR, cudaGetErrorString(error));
}

}  // namespace

const KgPlugin* kernelgate_plugin() {
  static const KgKernel kernels[] = {{"layer_norm", "f32", layer_norm<float>},
                                     {"layer_norm", "bf16", layer_norm<__nv_bfloat16>}};
  static const KgPlugin plugin = {KG_ABI_VERSION, "example-cuda", kDLCUDA, kernels, 2};
  return &plugin;
}
