/* How a shared library offers its kernels to kernelgate. It needs C99, and nothing to link.
 * docs/plugins.md is the guide. Later versions only add members to the end of KgCall, and go on
 * loading libraries that were built with this one. */
#ifndef KERNELGATE_PLUGIN_H
#define KERNELGATE_PLUGIN_H

#include <dlpack/dlpack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-*,performance-enum-size) */

#define KG_ABI_VERSION 1
#define KG_MESSAGE_BYTES 256
/* The type code of a bool, which has 8 bits. DLPack has a name for it only from 0.8 on. */
#define KG_BOOL_CODE 6
/* Those of the 8-bit floats, which are kDLFloat8_e4m3fn and kDLFloat8_e5m2 from DLPack 1.1 on. */
#define KG_E4M3_CODE 10
#define KG_E5M2_CODE 12

typedef enum {
  KG_OK = 0,
  /* The kernel does not take this case. That is reported, and is no failure. */
  KG_UNSUPPORTED = 1,
  KG_ERROR = 2
} KgStatus;

/* An input or an output. Its count is 1, or 0 if the call leaves it out, or the length of a list.
 * Tensors are dense and row-major, with a byte_offset of 0. */
typedef struct {
  const char* name;
  const DLTensor* tensors;
  int64_t count;
} KgArgument;

typedef struct {
  const char* name;
  /* For a real attribute, already rounded as the contract says. */
  double real;
  /* For an integer, a seed's 64 bits, a bool, a choice's position, and any attribute of an operator
   * on integers. */
  int64_t integer;
} KgAttribute;

/* It has every argument and attribute of the operator, and lasts until the kernel returns. */
typedef struct {
  const char* op;
  /* The storage type. */
  DLDataType dtype;
  const KgArgument* arguments;
  int64_t argument_count;
  const KgAttribute* attributes;
  int64_t attribute_count;
  /* The cudaStream_t to queue the work on, which may be the null one. */
  void* stream;
  /* The most threads that a host kernel should use. */
  int32_t threads;
  /* KG_MESSAGE_BYTES for the reason of a status other than KG_OK. */
  char* message;
} KgCall;

typedef struct {
  const char* op;
  /* A comma list, such as "f32,bf16". */
  const char* dtypes;
  KgStatus (*run)(const KgCall* call);
} KgKernel;

typedef struct {
  /* KG_ABI_VERSION. */
  uint32_t abi_version;
  /* Of its backend: letters, digits, '-' and '_'. */
  const char* name;
  /* kDLCPU or kDLCUDA. */
  DLDeviceType device;
  const KgKernel* kernels;
  int64_t kernel_count;
} KgPlugin;

/* The one function that the library defines. What it points to must last. */
__attribute__((visibility("default"))) const KgPlugin* kernelgate_plugin(void);

/* Look-ups. A name that the operator lacks is a slip, and aborts. */

static inline const KgArgument* kg_argument(const KgCall* call, const char* name) {
  for (int64_t index = 0; index < call->argument_count; ++index) {
    if (strcmp(call->arguments[index].name, name) == 0) return &call->arguments[index];
  }
  fprintf(stderr, "%s has no argument '%s'\n", call->op, name);
  abort();
}

static inline const KgAttribute* kg_attribute(const KgCall* call, const char* name) {
  for (int64_t index = 0; index < call->attribute_count; ++index) {
    if (strcmp(call->attributes[index].name, name) == 0) return &call->attributes[index];
  }
  fprintf(stderr, "%s has no attribute '%s'\n", call->op, name);
  abort();
}

/* Both give NULL if the call leaves the argument out. */
static inline const DLTensor* kg_tensor(const KgCall* call, const char* name) {
  const KgArgument* argument = kg_argument(call, name);
  return argument->count > 0 ? argument->tensors : NULL;
}

static inline void* kg_data(const KgCall* call, const char* name) {
  const DLTensor* tensor = kg_tensor(call, name);
  return tensor ? tensor->data : NULL;
}

/* The product of the extents from `axis` on, which counts from the end if it is negative. */
static inline int64_t kg_elements(const DLTensor* tensor, int64_t axis) {
  int64_t count = 1;
  for (axis = axis < 0 ? axis + tensor->ndim : axis; axis < tensor->ndim; ++axis) {
    count *= tensor->shape[axis];
  }
  return count;
}

/* return kg_refuse(call, KG_UNSUPPORTED, "the width must be even"); */
static inline KgStatus kg_refuse(const KgCall* call, KgStatus status, const char* reason) {
  snprintf(call->message, KG_MESSAGE_BYTES, "%s", reason);
  return status;
}

/* NOLINTEND(modernize-*,performance-enum-size) */
#ifdef __cplusplus
}
#endif

#endif
