#pragma once

#include "verify/model/layout.h"
#include "verify/model/operator.h"

namespace kernelgate::verify {

/// The switch of each layout that an input can have in a case of this shape and type, for one input
/// at a time and for all together.
std::vector<std::string> layout_switches(const Operator& op, DType dtype, const Shape& shape,
                                         Layouts layouts);

/// Those for Layout::far_rows, which the above leaves out.
std::vector<std::string> far_row_switches(const Operator& op, DType dtype, const Shape& shape);

}  // namespace kernelgate::verify
