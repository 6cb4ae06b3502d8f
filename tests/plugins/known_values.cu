// Holds CUB, cooperative groups and the intrinsics to the values that NVIDIA documents. As a kernel
// it is an empty column_sum, which returns the line of a check that fails.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <kernelgate/plugin.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

namespace {

namespace cg = cooperative_groups;

__managed__ int failed_line = 0;

#define CHECK(...) \
  if (!(__VA_ARGS__)) failed_line = __LINE__

/// Two warps and a half.
constexpr int kThreads = 80;

__device__ int sum_below(int count) {
  return count * (count - 1) / 2;
}

/// It shows the order of the operands.
struct Later {
  __device__ int operator()(int /*first*/, int second) const { return second; }
};

__global__ void block_collectives() {
  using Reduce = cub::BlockReduce<int, kThreads>;
  using Scan = cub::BlockScan<int, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ union {
    Reduce::TempStorage reduce;
    Scan::TempStorage scan;
  } storage;
  const int rank = threadIdx.x;
  int items[]{2 * rank, 2 * rank + 1};

  const int total = Reduce(storage.reduce).Sum(items);
  __syncthreads();
  const int last = Reduce(storage.reduce).Reduce(rank, Later(), 45);
  __syncthreads();
  CHECK(rank != 0 || (total == sum_below(2 * kThreads) && last == 44));

  int before = 0;
  int all = 0;
  Scan(storage.scan).ExclusiveSum(rank, before, all);
  __syncthreads();
  CHECK(before == sum_below(rank) && all == sum_below(kThreads));
  Scan(storage.scan).ExclusiveScan(rank, before, -1, Later());
  __syncthreads();
  CHECK(before == rank - 1);
  Scan(storage.scan).InclusiveSum(items, items);
  CHECK(items[0] == sum_below(2 * rank + 1) && items[1] == sum_below(2 * rank + 2));
}

__global__ void warp_collectives() {
  __shared__ cub::WarpReduce<int, 8>::TempStorage reduce[8];
  __shared__ cub::WarpScan<int, 16>::TempStorage scan[4];
  const int rank = threadIdx.x;
  const int total = cub::WarpReduce<int, 8>(reduce[rank / 8]).Sum(rank, 3);
  CHECK(rank % 8 != 0 || total == 3 * rank + 3);
  int so_far = 0;
  cub::WarpScan<int, 16>(scan[rank / 16]).InclusiveSum(1, so_far);
  CHECK(so_far == rank % 16 + 1);

  const int lane = rank % 32;
  CHECK(__match_any_sync(~0U, lane / 4) == 0xFU << lane / 4 * 4);
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  CHECK(__reduce_add_sync(~0U, lane - 20) == sum_below(32) - 640);
  CHECK(__reduce_max_sync(~0U, -lane) == 0 && __reduce_min_sync(~0U, -lane) == -31);
  if (lane % 2 == 1) CHECK(__reduce_or_sync(0xAAAAAAAA, 1U << lane) == 0xAAAAAAAA);
#endif
}

__global__ void groups() {
  const cg::thread_block block = cg::this_thread_block();
  const int rank = block.thread_rank();
  CHECK(rank == int(threadIdx.y * 16 + threadIdx.x) && block.size() == 64);
  CHECK(cg::this_grid().thread_rank() == blockIdx.x * 64 + rank);
  const auto tile = cg::tiled_partition<8>(cg::tiled_partition<32>(block));
  const int own = tile.thread_rank();
  CHECK(own == rank % 8 && tile.meta_group_size() == 4);
  CHECK(int(tile.meta_group_rank()) == rank % 32 / 8);
  CHECK(cg::reduce(tile, rank, cg::greater<int>()) == rank - own + 7);
  CHECK(cg::reduce(tile, rank, cg::less<int>()) == rank - own);
  CHECK(cg::exclusive_scan(tile, own) == sum_below(own));
  CHECK(tile.ballot(own < 3) == 7);
  CHECK(tile.shfl(rank, 2) == rank - own + 2);
  cg::sync(block);
}

__global__ void arithmetic(const float* managed, const float* absent) {
  CHECK(absent == nullptr);
  extern __shared__ float large[];
  large[20000] = *managed;
  const __half2 powers = h2exp2(__floats2half2_rn(large[20000], -1));
  CHECK(float(powers.x) == 16 && float(powers.y) == 0.5F);
  CHECK(float(h2exp(__floats2half2_rn(0, 1)).y) == 2.71875F);
  CHECK(float(hrsqrt(__half(4.0F))) == 0.5F && float(hrcp(__nv_bfloat16(8.0F))) == 0.125F);
  CHECK(float(__nv_fp8_e4m3(1000.0F)) == 448 && __expf(0) == 1);
  CHECK(__ffs(8) == 4 && __clz(1) == 31);
}

KgStatus check_all(const KgCall* call) {
  constexpr int kLarge = 96 << 10;
  float* managed = nullptr;
  cudaMallocManaged(&managed, sizeof(float));
  *managed = 4;
  if (const char* asked = getenv("MISBEHAVE"); !asked || !*asked) {
    cudaFuncSetAttribute(arithmetic, cudaFuncAttributeMaxDynamicSharedMemorySize, kLarge);
  }
  block_collectives<<<1, kThreads>>>();
  warp_collectives<<<1, 64>>>();
  groups<<<2, dim3(16, 4)>>>();
  arithmetic<<<1, 1, kLarge>>>(managed, NULL);
  cudaDeviceSynchronize();
  cudaFree(managed);
  snprintf(call->message, KG_MESSAGE_BYTES, "the check on line %d failed", failed_line);
  return failed_line == 0 ? KG_OK : KG_ERROR;
}

}  // namespace

const KgPlugin* kernelgate_plugin() {
  static const KgKernel kernel = {"column_sum", "f32", check_all};
  static const KgPlugin plugin = {KG_ABI_VERSION, "mine", kDLCUDA, &kernel, 1};
  return &plugin;
}
