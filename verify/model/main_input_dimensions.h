// Dimensions for the operators whose case's shape is that of their main input.
#pragma once

#include <memory>

#include "verify/model/dimensions.h"

namespace kernelgate::verify {

/// `elements`, in a tensor of any rank or in a list of them.
std::shared_ptr<const Dimensions> element_dimensions();

/// `rows` and `columns`, of a tensor of any rank that is flattened at `axis_attribute` and reduced
/// along its rows. Without an attribute, a row is the last axis. The inputs in `per_column` have
/// one element for each column.
std::shared_ptr<const Dimensions> row_dimensions(std::string axis_attribute,
                                                 std::vector<std::string> per_column);

/// The batch `B`, positions `S`, heads `H` and even head size `D` of attention's inputs.
std::shared_ptr<const Dimensions> head_dimensions();

/// `rows` and `columns`, of a matrix that is reduced down its columns.
std::shared_ptr<const Dimensions> column_dimensions();

}  // namespace kernelgate::verify
