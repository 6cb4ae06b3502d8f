#pragma once

#include <string>
#include <vector>

#include "engine/environment.h"
#include "verify/model/case_inputs.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::testing {

using reference::Extended;

inline const verify::Operators& operators() {
  return verify::builtin_operators();
}
/// Those that the library has kernels for.
std::vector<const verify::Operator*> library_operators();
/// Those among them that take the shape of a matrix in f64.
std::vector<const verify::Operator*> operators_of_a_matrix();

/// Every operator and backend that the program has.
const Registry& registry();

/// A tensor of these values, each rounded to `dtype`; of rank 1 unless `shape` says otherwise.
Tensor tensor_of(DType dtype, const std::vector<Extended>& values);
Tensor tensor_of(DType dtype, const std::vector<Extended>& values, const Shape& shape);
std::vector<Extended> values_of(const Tensor& tensor);

std::string bytes_of(const Tensor& tensor);
/// With every NaN made the same one.
std::string bytes_of(const verify::Tensors& tensors);

/// The ordinary case at `shape`, or at the nearest one that the operator takes.
verify::Case case_near(const verify::Operator& op, DType dtype, const Shape& shape);
verify::CaseInputs inputs_of(const std::string& id, std::uint64_t seed = 0);
/// The outputs that the precise reference gives, each rounded once.
verify::Tensors right_outputs(const verify::CaseInputs& inputs);
verify::Tensors outputs_on(const std::shared_ptr<const Backend>& backend,
                           const verify::CaseInputs& inputs, int threads = 0);

std::vector<std::string> operator_names();
/// Every operator's sweep, in each type that `backend` has, without the tests of many calls.
std::vector<verify::Case> sweep_on(const Backend& backend, verify::Profile profile);

/// Adds a test failure for each case of the smoke profile that does not pass at `strict`.
void expect_smoke_to_pass(const std::shared_ptr<const Backend>& backend);

/// A copy of a host tensor in the backend's memory, and the other way.
Tensor upload(const Backend& backend, const Tensor& tensor);
Tensor download(const Backend& backend, const Tensor& tensor);

}  // namespace kernelgate::testing
