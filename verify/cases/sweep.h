// Which cases a run holds. Where a sweep picks among alternatives, it does so by a hash of what is
// already fixed, so adding a shape or a pattern changes no other case's id.
#pragma once

#include <vector>

#include "verify/cases/case.h"

namespace kernelgate::verify {

/// `smoke` is the few cases that it takes to launch every CUDA kernel; `quick` holds it, and `full`
/// holds that. `huge` stands apart, with a few cases of more than 2^31 elements.
enum class Profile : std::uint8_t { smoke, quick, full, huge };

constexpr std::string_view name_of(Profile profile) {
  constexpr std::array<std::string_view, 4> kNames{"smoke", "quick", "full", "huge"};
  return kNames[static_cast<std::size_t>(profile)];
}

/// Normal data and the first alternative on every axis.
Case ordinary_case(const Operator& op, DType dtype, const Shape& shape);

/// The generated sweep. Every case in it is valid, and no two are the same.
std::vector<Case> sweep(const Operator& op, DType dtype, Profile profile);

/// The cases of many calls that go with the quick and the full sweep.
std::vector<Case> study_cases(const Operator& op, DType dtype);

/// Cases on a user's shape, the ordinary one first. The operator may refuse some of them.
std::vector<Case> sweep_shape(const Operator& op, DType dtype, const Shape& shape, Profile profile);

/// The same for a user's tensors, where there is no data pattern to vary.
std::vector<Case> sweep_supplied(const Operator& op, DType dtype, const Shape& shape,
                                 Profile profile);

/// Keeps the first case with each id.
void remove_repeats(std::vector<Case>& cases);

}  // namespace kernelgate::verify
