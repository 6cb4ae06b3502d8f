// A warp for each row, on cooperative groups. Its fault is to let the last block run past the rows.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "layer_norm_call.cuh"

namespace {

namespace cg = cooperative_groups;

constexpr int kWarps = 4;

template <class T>
__global__ void normalize(LayerNormCall<T> call) {
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
  const int row = blockIdx.x * warp.meta_group_size() + warp.meta_group_rank();
  if (row >= call.rows + call.has_fault) return;
  const T* x = call.x + int64_t{row} * call.width;

  float sum = 0;
  for (int column = warp.thread_rank(); column < call.width; column += warp.size()) {
    sum += float(x[column]);
  }
  const float mean = cg::reduce(warp, sum, cg::plus<float>()) / call.width;

  float squares = 0;
  for (int column = warp.thread_rank(); column < call.width; column += warp.size()) {
    const float distance = float(__ldcs(x + column)) - mean;
    squares += distance * distance;
  }
  const float variance = cg::reduce(warp, squares, cg::plus<float>()) / call.width;
  if (warp.thread_rank() == 0) {
    __stcg(call.means + row, mean);
    __stcg(call.variances + row, variance);
  }

  for (int column = warp.thread_rank(); column < call.width; column += warp.size()) {
    call.write(row, column, mean, rsqrtf(variance + call.epsilon));
  }
}

template <class T>
void launch(const LayerNormCall<T>& call, cudaStream_t stream) {
  normalize<<<(call.rows + kWarps - 1) / kWarps, 32 * kWarps, 0, stream>>>(call);
}

}  // namespace

const KgPlugin* kernelgate_plugin() {
  return plugin_of<launch<float>, launch<__nv_bfloat16>>();
}
