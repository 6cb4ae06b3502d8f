#include "verify/selftest/borrowed_kernels.h"

#include <deque>

#include "verify/selftest/selftest_list.h"
#include "verify/sweep/input_maker.h"
#include "verify/sweep/sweep.h"

namespace kernelgate::verify {
namespace {

/// The inputs that only the built-in operator has, such as a saved mean, as its sweep makes them.
Tensors further_inputs(const Operator& built_in, const Call& call) {
  const std::vector<InputSpec>& specs = call.schema().inputs;
  if (specs.size() == built_in.schema->inputs.size()) return {};
  Case description = ordinary_case(built_in, call.dtype(), call.input(specs.front().name).shape());
  for (const AttributeSpec& attribute : call.schema().attributes) {
    if (attribute.kind != AttributeKind::integer) continue;
    description.options[std::string(attribute.name)] = std::to_string(call.integer(attribute.name));
  }
  Tensors supplied;
  for (const InputSpec& input : specs) {
    const std::string name(input.name);
    if (call.has_input(name)) {
      supplied[name] = {call.input(name)};
      description.options[name] = "@";
    } else {
      add_options(description.options, "no_" + name);
    }
  }
  return make_case_inputs(description, 0, supplied).tensors;
}

void run_as(const Operator& built_in, const SelftestKernel& lender, Context& context,
            const Call& call) {
  const Schema& wanted = call.schema();
  const Tensors further = further_inputs(built_in, call);
  Call theirs(*lender.schema);
  for (const auto& [name, list] : further) {
    theirs.set_input(name, list);
  }
  for (const InputSpec& input : wanted.inputs) {
    theirs.set_input(input.name, call.inputs(input.name));
  }
  for (const AttributeSpec& attribute : wanted.attributes) {
    const bool is_real = attribute.kind == AttributeKind::real;
    theirs.set_attribute(attribute.name, is_real ? Scalar(call.real(attribute.name))
                                                 : Scalar(call.integer(attribute.name)));
  }
  std::deque<Tensor> unjudged;
  for (const OutputSpec& output : lender.schema->outputs) {
    const auto match = std::ranges::find_if(wanted.outputs, [&output](const OutputSpec& candidate) {
      return candidate.name == output.name ||
             (!candidate.replaces.empty() && candidate.replaces == output.replaces);
    });
    if (match != wanted.outputs.end()) {
      theirs.set_output(output.name, call.outputs(match->name));
    } else if (const std::optional<TensorType> type = theirs.infer_output(output.name)) {
      theirs.set_output(output.name, unjudged.emplace_back(type->dtype, type->shape));
    }
  }
  lender.backend->kernel(*lender.schema, call.dtype())(context, theirs);
}

}  // namespace

void borrow_selftest_kernels(const Operator& built_in, Operator& defined) {
  if (!built_in.add_selftests) return;
  defined.add_selftests = [built_in, schema = defined.schema](SelftestKernels& all) {
    SelftestKernels lenders;
    built_in.add_selftests(lenders);
    for (const SelftestKernel& lender : lenders) {
      SelftestKernel entry = lender;
      entry.schema = schema.get();
      // `strict` holds a kernel to the definition's own formula, and this one follows another.
      entry.reaches = std::min(entry.reaches, reports::LevelReached::standard);
      add_selftest_kernel(
          all, std::move(entry),
          [built_in, lender](Context& context, const Call& call) {
            run_as(built_in, lender, context, call);
          },
          false);
    }
  };
}

}  // namespace kernelgate::verify
