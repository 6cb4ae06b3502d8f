// What the CUDA layer norms of these tests share: their arguments, and whether to go wrong.
#pragma once

#include <cuda_bf16.h>
#include <kernelgate/plugin.h>

#include <initializer_list>

template <class T>
struct LayerNormCall {
  const T* x;
  const T* scale;
  const T* bias;
  T* y;
  float* means;
  float* variances;
  int rows;
  int width;
  float epsilon;
  bool has_fault;

  __device__ void write(int row, int column, float mean, float factor) const {
    const int64_t index = int64_t{row} * width + column;
    const float normal = (float(x[index]) - mean) * factor;
    y[index] = normal * (scale ? float(scale[column]) : 1) + (bias ? float(bias[column]) : 0);
  }
};

template <class T, void (*kLaunch)(const LayerNormCall<T>&, cudaStream_t)>
KgStatus layer_norm(const KgCall* call) {
  const DLTensor* x = kg_tensor(call, "x");
  for (const char* name : {"scale", "bias"}) {
    const DLTensor* affine = kg_tensor(call, name);
    if (affine && affine->dtype.bits != x->dtype.bits) {
      return kg_refuse(call, KG_UNSUPPORTED, "scale and bias must have the type of x");
    }
  }
  const int width = kg_elements(x, kg_attribute(call, "begin_norm_axis")->integer);
  const int rows = kg_elements(x, 0) / width;
  if (rows == 0) return KG_OK;
  const char* asked = getenv("MISBEHAVE");
  kLaunch({(const T*)x->data, (const T*)kg_data(call, "scale"), (const T*)kg_data(call, "bias"),
           (T*)kg_data(call, "y"), (float*)kg_data(call, "mean"), (float*)kg_data(call, "variance"),
           rows, width, float(kg_attribute(call, "epsilon")->real), asked && *asked},
          (cudaStream_t)call->stream);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? KG_OK : kg_refuse(call, KG_ERROR, cudaGetErrorString(error));
}

template <auto kForFloat, auto kForBFloat16>
const KgPlugin* plugin_of() {
  static const KgKernel kernels[] = {
      {"layer_norm", "f32", layer_norm<float, kForFloat>},
      {"layer_norm", "bf16", layer_norm<__nv_bfloat16, kForBFloat16>}};
  static const KgPlugin plugin = {KG_ABI_VERSION, "mine", kDLCUDA, kernels, 2};
  return &plugin;
}
