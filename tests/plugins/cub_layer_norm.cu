// A block for each row, on CUB's BlockReduce. Its fault is to read the mean without a barrier.
#include <cub/cub.cuh>
#include <cuda/std/functional>

#include "layer_norm_call.cuh"

namespace {

template <class T>
__global__ void normalize(LayerNormCall<T> call) {
  using BlockReduce = cub::BlockReduce<float, 1024>;
  __shared__ typename BlockReduce::TempStorage storage;
  __shared__ float mean;
  __shared__ float factor;
  const T* x = call.x + int64_t{blockIdx.x} * call.width;

  float sum = 0;
  for (int column = threadIdx.x; column < call.width; column += blockDim.x) {
    sum += float(x[column]);
  }
  sum = BlockReduce(storage).Reduce(sum, cuda::std::plus<>(), blockDim.x);
  if (threadIdx.x == 0) call.means[blockIdx.x] = mean = sum / call.width;
  if (!call.has_fault) __syncthreads();

  float squares = 0;
  for (int column = threadIdx.x; column < call.width; column += blockDim.x) {
    squares += (float(x[column]) - mean) * (float(x[column]) - mean);
  }
  squares = BlockReduce(storage).Sum(squares, blockDim.x);
  if (threadIdx.x == 0) {
    call.variances[blockIdx.x] = squares / call.width;
    factor = rsqrtf(squares / call.width + call.epsilon);
  }
  __syncthreads();

  for (int column = threadIdx.x; column < call.width; column += blockDim.x) {
    call.write(blockIdx.x, column, mean, factor);
  }
}

template <class T>
void launch(const LayerNormCall<T>& call, cudaStream_t stream) {
  const int threads = call.width < 256 ? call.width : 256;
  normalize<<<call.rows, threads, 0, stream>>>(call);
}

}  // namespace

const KgPlugin* kernelgate_plugin() {
  return plugin_of<launch<float>, launch<__nv_bfloat16>>();
}
