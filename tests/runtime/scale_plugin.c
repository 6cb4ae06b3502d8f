/* scale in f32, for the stand-in runtime. With FAULTS, its kernel leaves the GPU in a fault. */
#include <kernelgate/plugin.h>

void stand_in_fault(void);

static KgStatus scale(const KgCall* call) {
  const double factor = kg_attribute(call, "scale")->real;
  const double bias = kg_attribute(call, "bias")->real *
                      (kg_attribute(call, "bias_after_scale")->integer ? 1 : factor);
  const float* x = kg_data(call, "x");
  float* y = kg_data(call, "y");
  for (int64_t index = 0; index < kg_elements(kg_tensor(call, "x"), 0); ++index) {
    y[index] = (float)(factor * x[index] + bias);
  }
  if (FAULTS) stand_in_fault();
  return KG_OK;
}

const KgPlugin* kernelgate_plugin(void) {
  static const KgKernel kernel = {"scale", "f32", scale};
  static const KgPlugin plugin = {KG_ABI_VERSION, FAULTS ? "faulting" : "sound", kDLCUDA, &kernel,
                                  1};
  return &plugin;
}
