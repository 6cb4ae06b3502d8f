#pragma once

#include "verify/model/signature.h"

namespace kernelgate::verify {

/// A case's shape is the size of each of the signature's dimensions, in order.
std::shared_ptr<const Dimensions> named_dimensions(std::shared_ptr<const Signature> signature);

}  // namespace kernelgate::verify
