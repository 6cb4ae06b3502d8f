#pragma once

/// Marks a function that CUDA kernels share with those of other backends.
#ifdef __CUDACC__
#define KERNELGATE_DEVICE __device__
#else
#define KERNELGATE_DEVICE
#endif
