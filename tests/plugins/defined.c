/* Kernels for tests/stored/definition-1.json: each row over its root mean square, times a weight,
 * and the same as e5m2. With MISBEHAVE=no_epsilon, the epsilon is left out. */
#include <kernelgate/plugin.h>
#include <math.h>

/* To nearest and ties to even, for a value that does not overflow. */
static uint8_t to_e5m2(double value) {
  if (isnan(value)) return 0x7F;
  const int exponent = value == 0 ? -14 : (int)fmax(ilogb(value), -14);
  const int steps = (int)nearbyint(ldexp(fabs(value), 2 - exponent));
  return (uint8_t)((signbit(value) ? 0x80 : 0) | (4 * (exponent + 14) + steps));
}

static KgStatus rms_norm(const KgCall* call) {
  const int64_t* shape = kg_tensor(call, "x")->shape;
  const float* x = kg_data(call, "x");
  const float* weight = kg_data(call, "weight");
  float* y = kg_data(call, "y");
  uint8_t* unit = kg_data(call, "unit");
  const DLDataType type = kg_tensor(call, "unit")->dtype;
  if (type.code != KG_E5M2_CODE || type.bits != 8) return kg_refuse(call, KG_ERROR, "not e5m2");
  const char* choice = getenv("MISBEHAVE");
  const int is_faulty = choice != NULL && strcmp(choice, "no_epsilon") == 0;
  const double eps = is_faulty ? 0 : kg_attribute(call, "eps")->real;

  for (int64_t first = 0; first < shape[0] * shape[1]; first += shape[1]) {
    double squares = 0;
    for (int64_t column = 0; column < shape[1]; ++column) {
      squares += (double)x[first + column] * x[first + column];
    }
    for (int64_t column = 0; column < shape[1]; ++column) {
      const double normalised = x[first + column] / sqrt(squares / (double)shape[1] + eps);
      y[first + column] = (float)(normalised * weight[column]);
      unit[first + column] = to_e5m2(normalised);
    }
  }
  return KG_OK;
}

const KgPlugin* kernelgate_plugin(void) {
  static const KgKernel kernels[] = {{"rms_norm", "f32", rms_norm}};
  static const KgPlugin plugin = {KG_ABI_VERSION, "mine", kDLCPU, kernels, 1};
  return &plugin;
}
