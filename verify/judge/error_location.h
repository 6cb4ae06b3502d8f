// Says where the errors of a deep reference's output lie, and what they look like.
#pragma once

#include "verify/judge/sampled_limit.h"

namespace kernelgate::verify {

/// Two lines, `where: …` and `looks like: …`. Some of the verdicts fail, and the earlier ones name
/// a place more exactly.
std::string describe_errors(std::span<const GridVerdict> verdicts, const Extents& whole);

/// The rows of an ErrorMap, from each element's error over its expected one.
std::vector<std::string> map_of_errors(std::span<const float> errors, std::int64_t width);

}  // namespace kernelgate::verify
