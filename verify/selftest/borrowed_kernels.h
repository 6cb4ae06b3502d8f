#pragma once

#include "verify/model/operator.h"

namespace kernelgate::verify {

/// Gives `defined` the planted faults and sound variants of the built-in operator that it stands in
/// for, so that selftest scores a derived limit on the kernels that a hand-written one is scored
/// on. Arguments are matched by name, and an output that changes an input by that input.
void borrow_selftest_kernels(const Operator& built_in, Operator& defined);

}  // namespace kernelgate::verify
