// What the files of this folder put their operators together from.
#pragma once

#include "kernelgate/kernelgate.h"
#include "reference/graph/builder.h"
#include "reference/native/native.h"
#include "verify/builtin_operators.h"
#include "verify/model/main_input_dimensions.h"
#include "verify/multi_call/operator_tests.h"
#include "verify/selftest/faults/faults.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {

using reference::concat, reference::Edges, reference::Extended, reference::GraphBuilder, reference::staged_reference,
    reference::Value;

}  // namespace kernelgate::verify
