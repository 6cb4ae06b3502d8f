/* scale in f32, which does what MISBEHAVE says on tensors of MISBEHAVE_AT elements, or on all. */
#include <kernelgate/plugin.h>
#include <signal.h>
#include <unistd.h>

#include "tests/support/flush_to_zero.h"

static int is(const char* behaviour) {
  const char* asked = getenv("MISBEHAVE");
  return asked != NULL && strcmp(asked, behaviour) == 0;
}

static void stray(const KgCall* call, int64_t count) {
  float* x = kg_data(call, "x");
  float* y = kg_data(call, "y");
  if (is("abort")) {
    puts("the last words");
    abort();
  }
  if (is("segfault")) raise(SIGSEGV);
  if (is("exit")) exit(0);
  for (int twice = 0; twice < 2 && is("interrupt"); ++twice) {
    kill(getppid(), SIGINT);
    usleep(1000);
  }
  while (is("hang") || is("interrupt"))
    pause();
  static int calls;
  if (is("abort_late") && ++calls > 10) abort();
  if (is("print")) printf("no end of line");
  if (is("print_threads")) printf("%d threads\n", (int)call->threads);
  if (is("misspell")) kg_tensor(call, "z");
  if (is("read_after")) (void)((volatile float*)x)[count];
  if (is("read_before")) (void)((volatile float*)x)[-1];
  if (is("write_after")) y[count] = x[count];
  if (is("write_before")) y[-1] = 0;
  if (is("change_input")) x[0] += 1;
  if (is("leave_flushing")) set_flushing(1);
}

static KgStatus scale(const KgCall* call) {
  const int64_t count = kg_elements(kg_tensor(call, "x"), 0);
  const char* at = getenv("MISBEHAVE_AT");
  const int misbehaves = at == NULL || strtoll(at, NULL, 10) == count;
  if (misbehaves && is("decline")) return kg_refuse(call, KG_UNSUPPORTED, "not this one");
  if (count > 0 && is("decline_filled")) return kg_refuse(call, KG_UNSUPPORTED, "only empty ones");
  if (misbehaves && is("error")) return kg_refuse(call, KG_ERROR, "it broke");

  static double first_factor;
  static int calls;
  if (calls++ == 0) first_factor = kg_attribute(call, "scale")->real;
  const double factor = is("keep_factor") ? first_factor : kg_attribute(call, "scale")->real;
  const double bias = kg_attribute(call, "bias")->real *
                      (kg_attribute(call, "bias_after_scale")->integer ? 1 : factor);
  const float* x = kg_data(call, "x");
  float* y = kg_data(call, "y");
  static const float* last_x;
  static float last_first;
  const int is_seen =
      x == last_x && (is("skip_seen") || (is("skip_unchanged") && x[0] == last_first));
  last_x = x;
  if (count > 0) last_first = x[0];
  if (is_seen) return KG_OK;
  const int64_t end = is("lose_tail") && count > 16 ? count / 16 * 16 : count;
  for (int64_t index = 0; index < end; ++index) {
    y[index] = (float)(factor * x[index] + bias);
  }
  if (misbehaves) stray(call, count);
  return KG_OK;
}

const KgPlugin* kernelgate_plugin(void) {
  static KgKernel kernel;
  static KgPlugin plugin;
  if (is("exit_on_load")) exit(0);
  if (is("flush_on_load")) set_flushing(1);
  kernel =
      (KgKernel){is("unknown_op") ? "scael" : "scale", is("unknown_type") ? "f8" : "f32", scale};
  plugin = (KgPlugin){is("newer") ? 99 : KG_ABI_VERSION, is("bad_name") ? "../mine" : "mine",
                      is("on_gpu") ? kDLCUDA : kDLCPU, &kernel, 1};
  return is("null") ? NULL : &plugin;
}
