#include "verify/builtin_operators.h"

#include "verify/operators/parts.h"
#include "verify/selftest/faults/faults.h"

namespace kernelgate::verify {

Operator library_operator(const Schema& schema, const Traffic& traffic, Operator op) {
  // The library's schemas last as long as the program.
  op.schema = {std::shared_ptr<void>(), &schema};
  op.cost = per_element_cost(schema, traffic, op.reference.is_graph);
#define KERNELGATE_EACH(name) \
  if (&schema == &name##_schema()) op.add_selftests = add_##name##_selftests;
#include "lists/schemas.inc"
#undef KERNELGATE_EACH
  return op;
}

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
