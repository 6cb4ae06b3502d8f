/* A kernel for the operator of tests/operators/row_dot_test.cc. With ROW_DOT=faulty, it loses the
 * columns that follow the last whole 16. */
#include <kernelgate/plugin.h>

static KgStatus row_dot(const KgCall* call) {
  const int64_t* shape = kg_tensor(call, "x")->shape;
  const int64_t width = shape[1];
  const float* x = kg_data(call, "x");
  const float* table = kg_data(call, "table");
  const int64_t* rows = kg_data(call, "rows");
  float* y = kg_data(call, "y");
  const char* choice = getenv("ROW_DOT");
  const int is_faulty = choice != NULL && strcmp(choice, "faulty") == 0;
  const int64_t end = is_faulty && width > 16 ? width / 16 * 16 : width;

  for (int64_t m = 0; m < shape[0]; ++m) {
    double sum = 0;
    for (int64_t k = 0; k < end; ++k) {
      sum += (double)x[m * width + k] * table[rows[m] * width + k];
    }
    y[m] = (float)(kg_attribute(call, "gain")->real * sum);
  }
  return KG_OK;
}

const KgPlugin* kernelgate_plugin(void) {
  static const KgKernel kernels[] = {{"row_dot", "f32", row_dot}};
  static const KgPlugin plugin = {KG_ABI_VERSION, "mine", kDLCPU, kernels, 1};
  return &plugin;
}
