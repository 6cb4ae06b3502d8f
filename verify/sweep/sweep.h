// Which cases a run holds.
#pragma once

#include <vector>

#include "verify/model/layout.h"
#include "verify/sweep/case.h"

namespace kernelgate::verify {

/// `smoke` is the few cases that it takes to launch every CUDA kernel; `quick` holds it, and `full`
/// holds that. `huge` stands apart, with a few cases of more than 2^31 elements.
enum class Profile : std::uint8_t { smoke, quick, full, huge };

constexpr std::string_view name_of(Profile profile) {
  constexpr std::array<std::string_view, 4> kNames{"smoke", "quick", "full", "huge"};
  return kNames[static_cast<std::size_t>(profile)];
}

struct SweepOptions {
  Profile profile = Profile::quick;
  /// It chooses a few of the shapes.
  std::uint64_t seed = 0;
  /// Those that some inputs get.
  Layouts layouts = Layouts::dense_only;
  /// Whether the kernels are a framework's functions, which can be called in several manners.
  bool is_for_functions = false;
  /// The user's, if every case is to have it.
  std::optional<Shape> shape = {};
  /// Whether the user gives some of the tensors, which then have that shape.
  bool has_supplied_tensors = false;
};

/// The cases on one operator, type and shape or sweep.
struct CaseGroup {
  std::vector<Case> cases;
  /// Whether they hold something of the user's, so that the operator may refuse some.
  bool may_be_refused = false;
  /// For the user, about cases that it lacks.
  std::string note = {};
};

/// Past so many operations, a case takes a noticeable time.
inline constexpr double kLargeCase = 1 << 17;

/// Normal data and the first alternative on every axis.
Case ordinary_case(const Operator& op, DType dtype, const Shape& shape);

/// No two of its cases are the same, and the ordinary one comes first. Throws ArgumentError for a
/// shape that does not give the size of each named dimension.
CaseGroup sweep(const Operator& op, DType dtype, SweepOptions options);

/// Keeps the first case with each id.
void remove_repeats(std::vector<Case>& cases);

}  // namespace kernelgate::verify
