// A server batches whatever requests it has. If a row's bits depend on the batch, the same request
// gets different answers.
#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "kernelgate/error.h"
#include "verify/model/signature.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {
namespace {

struct Rows {
  std::int64_t first;
  std::int64_t count;
};

Tensor rows_of(const Tensor& tensor, std::size_t axis, Rows rows) {
  std::vector extents(tensor.shape().extents().begin(), tensor.shape().extents().end());
  const std::int64_t row_bytes =
      TensorType{tensor.dtype(), Shape(std::span(extents).subspan(axis + 1))}.bytes();
  const std::int64_t all = std::exchange(extents[axis], rows.count);
  Tensor part(tensor.dtype(), Shape(extents));
  for (std::int64_t block = 0; block * rows.count * row_bytes < part.bytes(); ++block) {
    std::memcpy(part.data<char>() + block * rows.count * row_bytes,
                tensor.data<char>() + (block * all + rows.first) * row_bytes,
                rows.count * row_bytes);
  }
  return part;
}

/// The same rows of a tensor whose batch axis is known only from the shape that they should have.
/// Gives nothing if it has no such axis.
std::optional<Tensor> rows_as(const Shape& shape, const Tensor& tensor, Rows rows) {
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != rows.count || tensor.shape()[axis] < rows.first + rows.count ||
        tensor.shape()[axis] == rows.count)
      continue;
    if (Tensor part = rows_of(tensor, axis, rows); part.shape() == shape) return part;
  }
  return std::nullopt;
}

CaseInputs inputs_for(CaseInputs inputs, Rows rows) {
  const Signature& signature = *inputs.op->signature;
  for (const Argument& input : signature.inputs) {
    if (!inputs.tensors.contains(input.name)) continue;
    Tensor& tensor = inputs.tensors.at(input.name).front();
    const auto axis = std::ranges::find(input.axes, signature.invariant, &Expression::text);
    if (axis != input.axes.end()) tensor = rows_of(tensor, axis - input.axes.begin(), rows);
    if (!input.is_inferred) continue;
    const Call call = inputs.call();
    if (const auto type = signature.type_of(input, call, signature.sizes_implied_by(call)))
      tensor = rows_as(type->shape, tensor, rows).value_or(tensor);
  }
  inputs.check_inputs();
  return inputs;
}

void test_invariance(const Case& description, std::uint64_t seed, MultiCallRun& calls) {
  const Signature& signature = *description.op->signature;
  const CaseInputs inputs = make_case_inputs(description, seed);
  const auto whole = calls.call_unjudged(inputs, "on the whole batch");
  if (!whole) return;
  const Dimension& batch =
      *std::ranges::find(signature.dimensions, signature.invariant, &Dimension::name);
  const std::int64_t size = signature.sizes_of(inputs.call()).at(batch.name);
  bool has_compared = false;
  for (const std::int64_t wanted :
       {std::int64_t{1}, std::int64_t{2}, std::int64_t{7}, size / 2, size - 1}) {
    const std::int64_t count = batch.rounded_up(wanted);
    if (count >= size) continue;
    for (const Rows rows :
         {Rows{0, count}, Rows{(size - count) / 2, count}, Rows{size - count, count}}) {
      const std::string step =
          fmt::format("on {} of the {} rows, from row {}", count, size, rows.first);
      const auto part = calls.call_unjudged(inputs_for(inputs, rows), step);
      if (!part) return;
      for (const auto& [name, list] : part->outputs) {
        const auto expected = rows_as(list.front().shape(), whole->outputs.at(name).front(), rows);
        has_compared = has_compared || expected.has_value();
        if (!expected || same_bits(*expected, list.front())) continue;
        calls.fail(reports::Check::repeat,
                   fmt::format("{} is not invariant to {}: a call {} gives them other bits", name,
                               batch.name, step));
        return;
      }
    }
  }
  if (!has_compared && size > batch.rounded_up(1))
    throw Error(fmt::format("invariant is {}, but no output has that dimension", batch.name));
}

}  // namespace

const MultiCallTest& batch_invariance_test() {
  static const MultiCallTest test{"batch_invariance", {}, test_invariance, 4};
  return test;
}

}  // namespace kernelgate::verify
