// Other values for integer inputs, within the rules that their own values obey.
#pragma once

#include "verify/model/signature.h"

namespace kernelgate::verify {

/// An integer or bool example with other values, in i64. An element that is outside the
/// variation's range, such as a label that is ignored, stays as it is.
Tensor varied_example(const Tensor& example, const Variation& variation, std::uint64_t key);

// These two leave an input of another role as it is.

/// Seven in eight of the indices, or all of them, take the value of one.
Tensor with_repeats(const Tensor& indices, Role role, bool are_all_same);
/// About half of the segments, the first among them, have at most `length` elements.
Tensor with_short_segments(const Tensor& segments, Role role, std::int64_t length);

}  // namespace kernelgate::verify
