// How each primitive carries its operands' deviations, and what it adds to them.
#pragma once

#include "reference/graph/primitive.h"

namespace kernelgate::reference::sampled {

// In smooth_rules.cc.
SampleRule source, same, widen, negate, abs, converted, add, subtract, multiply, divide, power,
    function;
// In sum_rules.cc.
SampleRule sum, product, matmul;
// In choice_rules.cc.
SampleRule floor, nearest, narrowed, bits, from_bits, less, less_equal, equal, bit_and, where,
    maximum, max, argmax;
// In move_rules.cc.
SampleRule reshape, permute, expand, strided, concat, gather, scatter, scatter_add, sort_by,
    unsort_by;

}  // namespace kernelgate::reference::sampled
