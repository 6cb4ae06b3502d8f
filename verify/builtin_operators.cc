#include "verify/builtin_operators.h"

namespace kernelgate::verify {

const Operators& builtin_operators() {
  static const Operators all = [] {
    Operators operators;
#define KERNELGATE_EACH(file) add_##file(operators);
#include "lists/verify_ops.inc"
#undef KERNELGATE_EACH
    return operators;
  }();
  return all;
}

}  // namespace kernelgate::verify
