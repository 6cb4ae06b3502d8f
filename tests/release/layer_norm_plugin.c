/* A plug-in with one kernel. docs/plugins.md says how to build and check it. */
#include <kernelgate/plugin.h>
#include <math.h>

static KgStatus layer_norm(const KgCall* call) {
  const DLTensor* input = kg_tensor(call, "x");
  const int64_t width = kg_elements(input, kg_attribute(call, "begin_norm_axis")->integer);
  const int64_t rows = kg_elements(input, 0) / width;
  const double epsilon = kg_attribute(call, "epsilon")->real;
  const float* scale = kg_data(call, "scale"); /* Either may be NULL. */
  const float* bias = kg_data(call, "bias");
  float* means = kg_data(call, "mean");
  float* variances = kg_data(call, "variance");

  for (int64_t row = 0; row < rows; ++row) {
    const float* x = (const float*)input->data + row * width;
    float* y = (float*)kg_data(call, "y") + row * width; /* It may be x. */

    double mean = 0;
    for (int64_t column = 0; column < width; ++column) {
      mean += x[column];
    }
    mean /= (double)width;

    double variance = 0;
    for (int64_t column = 0; column < width; ++column) {
      variance += (x[column] - mean) * (x[column] - mean);
    }
    variance /= (double)width;

    const double factor = 1 / sqrt(variance + epsilon);
    for (int64_t column = 0; column < width; ++column) {
      const double normal = (x[column] - mean) * factor;
      y[column] = (float)(normal * (scale ? scale[column] : 1) + (bias ? bias[column] : 0));
    }
    means[row] = (float)mean;
    variances[row] = (float)variance;
  }
  return KG_OK;
}

const KgPlugin* kernelgate_plugin(void) {
  static const KgKernel kernels[] = {{"layer_norm", "f32", layer_norm}};
  static const KgPlugin plugin = {KG_ABI_VERSION, "example", kDLCPU, kernels, 1};
  return &plugin;
}
