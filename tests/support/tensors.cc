#include "tests/support/tensors.h"

#include <gtest/gtest.h>

#include "verify/execute/runner.h"
#include "verify/execute/staged_call.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::testing {

const Registry& registry() {
  static const Registry shared = engine::make_registry({}, {});
  return shared;
}

std::vector<const verify::Operator*> library_operators() {
  static const Registry library = make_registry();
  std::vector<const verify::Operator*> all;
  for (const Schema* schema : library.operators()) {
    all.push_back(&operators().named(schema->name));
  }
  return all;
}

std::vector<const verify::Operator*> operators_of_a_matrix() {
  std::vector<const verify::Operator*> all = library_operators();
  std::erase_if(all, [](const verify::Operator* op) {
    return op->dimensions->nearest({2, 3}).rank() != 2 ||
           std::ranges::count(op->schema->dtypes, DType::f64) == 0;
  });
  return all;
}

Tensor tensor_of(DType dtype, const std::vector<Extended>& values) {
  return tensor_of(dtype, values, {std::ssize(values)});
}

Tensor tensor_of(DType dtype, const std::vector<Extended>& values, const Shape& shape) {
  Tensor tensor(dtype, shape);
  for (std::int64_t index = 0; index < tensor.elements(); ++index) {
    reference::write(tensor, index, values.at(index));
  }
  return tensor;
}

std::vector<Extended> values_of(const Tensor& tensor) {
  std::vector<Extended> values(tensor.elements());
  for (std::int64_t index = 0; index < tensor.elements(); ++index) {
    values[index] = reference::read(tensor, index);
  }
  return values;
}

std::string bytes_of(const Tensor& tensor) {
  return {tensor.data<char>(), static_cast<std::size_t>(tensor.bytes())};
}

std::string bytes_of(const verify::Tensors& tensors) {
  std::string all;
  for (const auto& [name, list] : tensors) {
    for (const Tensor& tensor : list) {
      std::string bytes = bytes_of(tensor);
      const std::int64_t size = size_of(tensor.dtype());
      for (std::int64_t index = 0; index < tensor.elements(); ++index) {
        if (std::isnan(reference::read<double>(tensor, index))) {
          std::fill_n(bytes.begin() + index * size, size, '\xFF');
        }
      }
      all.append(name).append(bytes);
    }
  }
  return all;
}

verify::Case case_near(const verify::Operator& op, DType dtype, const Shape& shape) {
  return verify::ordinary_case(op, dtype, op.dimensions->nearest(shape));
}

verify::CaseInputs inputs_of(const std::string& id, std::uint64_t seed) {
  return verify::make_case_inputs(verify::parse_case(operators(), id), seed);
}

verify::Tensors right_outputs(const verify::CaseInputs& inputs) {
  verify::Tensors outputs = inputs.make_outputs();
  write_outputs(inputs.call(outputs), inputs.op->reference.precise());
  return outputs;
}

verify::Tensors outputs_on(const std::shared_ptr<const Backend>& backend,
                           const verify::CaseInputs& inputs, int threads) {
  verify::StagedCall call(inputs, backend, threads);
  call.run();
  return call.outputs();
}

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const verify::Operator* op : library_operators()) {
    names.emplace_back(op->name());
  }
  return names;
}

std::vector<verify::Case> sweep_on(const Backend& backend, verify::Profile profile) {
  std::vector<verify::Case> cases;
  for (const verify::Operator* op : library_operators()) {
    for (const DType dtype : op->schema->dtypes) {
      if (!backend.supports(*op->schema, dtype)) continue;
      std::ranges::remove_copy_if(sweep(*op, dtype, {profile}).cases, std::back_inserter(cases),
                                  verify::multi_call_test_of);
    }
  }
  return cases;
}

void expect_smoke_to_pass(const std::shared_ptr<const Backend>& backend) {
  const std::vector tested_backends{verify::under_test(backend, verify::Level::strict)};
  for (const verify::Case& description : sweep_on(*backend, verify::Profile::smoke)) {
    const reports::Judgement judged =
        run_and_judge(make_case_inputs(description, 0), tested_backends, {1}).front();
    EXPECT_EQ(judged.verdict, reports::Verdict::pass) << description.id() << " " << judged.message;
  }
}

Tensor upload(const Backend& backend, const Tensor& tensor) {
  Tensor copy = backend.allocate(tensor.type());
  backend.copy(tensor, copy);
  return copy;
}

Tensor download(const Backend& backend, const Tensor& tensor) {
  Tensor copy(tensor.dtype(), tensor.shape());
  backend.copy(tensor, copy);
  return copy;
}

}  // namespace kernelgate::testing
