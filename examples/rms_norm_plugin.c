/* A kernel for an operator that is defined in Python. docs/defining-an-operator.md saves that
 * definition, and checks this kernel with it. */
#include <kernelgate/plugin.h>
#include <math.h>

static KgStatus rms_norm(const KgCall* call) {
  const int64_t rows = kg_tensor(call, "x")->shape[0];
  const int64_t width = kg_tensor(call, "x")->shape[1];
  const float* x = kg_data(call, "x");
  const float* weight = kg_data(call, "weight");
  float* y = kg_data(call, "out0");
  const double eps = kg_attribute(call, "eps")->real;

  for (int64_t row = 0; row < rows; ++row, x += width, y += width) {
    double squares = 0;
    for (int64_t column = 0; column < width; ++column) {
      squares += (double)x[column] * x[column];
    }
    const double inverse = 1 / sqrt(squares / (double)width + eps);
    for (int64_t column = 0; column < width; ++column) {
      y[column] = (float)(x[column] * inverse * weight[column]);
    }
  }
  return KG_OK;
}

const KgPlugin* kernelgate_plugin(void) {
  static const KgKernel kernels[] = {{"rms_norm", "f32", rms_norm}};
  static const KgPlugin plugin = {KG_ABI_VERSION, "mine", kDLCPU, kernels, 1};
  return &plugin;
}
