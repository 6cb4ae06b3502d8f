#pragma once

#include "verify/model/operator.h"
#include "verify/model/signature.h"

namespace kernelgate::verify {

/// An operator with generated cases. Each floating-point input takes the data patterns in turn, and
/// `operations` gives Cost::operations. Throws Error for a signature that does not hold together.
Operator define_operator(Signature signature, reference::Reference reference,
                         std::function<double(const Sizes&)> operations = product_of);

}  // namespace kernelgate::verify
