// The one place where the two builds of the kernels part. Each side defines, in a namespace of its
// own that KERNELGATE_CUDA names:
//
//   Stream                       launches, and the few runtime calls that launch code needs
//   threadIdx, __syncthreads…    as in CUDA
//   shuffle_xor                  __shfl_xor_sync for a value of any size
//   dynamic_shared_memory        the block's shared memory
//   read_memory, write_memory    every access to global or shared memory
//   prefetch_memory              a hint to fetch a line into L2
#pragma once

#ifdef __CUDACC__
#include "kernels/cuda/gpu/platform.cuh"
#else
#include "kernels/cuda/sim/platform.h"
#endif
