/* The calling thread's mode that flushes subnormals to zero, on x86-64 and 64-bit Arm. */
#pragma once

#include <fenv.h>  // NOLINT(modernize-deprecated-headers): C includes this too

#ifdef __x86_64__
#define FLOAT_CONTROL __mxcsr
#define FLUSHING_BITS 0x8040U
#else
#define FLOAT_CONTROL __fpcr
#define FLUSHING_BITS 0x1000000U
#endif

static inline void set_flushing(int on) {
  fenv_t modes;
  fegetenv(&modes);
  modes.FLOAT_CONTROL = (modes.FLOAT_CONTROL & ~FLUSHING_BITS) | (on != 0 ? FLUSHING_BITS : 0);
  fesetenv(&modes);
}
