#include "verify/sweep/selection.h"

#include "text/text.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::verify {
namespace {

/// Throws ArgumentError for the first name that the operator lacks.
void require_names(const Schema& schema, const Selection& selection) {
  for (const auto& [name, list] : selection.supplied) {
    schema.input_index(name);
  }
  for (const auto& [name, text] : selection.attributes) {
    if (!is_scalar_input(schema, name)) schema.attribute_index(name);
  }
}

void impose(const CaseOptions& options, CaseGroup& group) {
  for (Case& description : group.cases) {
    for (const auto& [name, value] : options) {
      description.options.erase("no_" + name);
      description.options[name] = value;
    }
  }
  remove_repeats(group.cases);
}

std::vector<CaseGroup> groups_for(const Operator& op, DType dtype, const Selection& selection) {
  SweepOptions options = selection.sweep;
  options.has_supplied_tensors = !selection.supplied.empty();
  if (!options.has_supplied_tensors && selection.shapes.empty()) {
    CaseGroup group = sweep(op, dtype, options);
    if (op.signature || selection.attributes.empty()) return {group};
    group.may_be_refused = true;
    // The other multi-call tests choose their own attributes.
    std::erase_if(group.cases, [](const Case& description) {
      const MultiCallTest* test = multi_call_test_of(description);
      return test != nullptr && test != &same_buffers_test();
    });
    return {group};
  }
  std::vector<CaseGroup> groups;
  for (const Shape& shape :
       op.dimensions->shapes_with(*op.schema, selection.supplied, selection.shapes)) {
    options.shape = shape;
    try {
      groups.push_back(sweep(op, dtype, options));
    } catch (const ArgumentError&) {
      // The one case is refused in its turn, as another operator's would be.
      groups.push_back({{ordinary_case(op, dtype, shape)}, true});
    }
  }
  return groups;
}

}  // namespace

std::vector<DType> select_dtypes(const Schema& schema, const Selection& selection) {
  std::vector<DType> dtypes = schema.dtypes;
  std::erase_if(dtypes, [&](DType dtype) {
    if (!selection.dtypes.empty()) return std::ranges::count(selection.dtypes, dtype) == 0;
    // Unasked, a user's tensor goes into an integer type only if that is its own.
    const auto main = selection.supplied.find(schema.inputs.front().name);
    return !is_float(dtype) && main != selection.supplied.end() &&
           main->second.front().dtype() != dtype;
  });
  return dtypes;
}

std::vector<const Operator*> select_operators(const Operators& known, const Selection& selection) {
  const bool named = !selection.operators.empty();
  std::vector<const Operator*> operators;
  for (const auto& op : known) {
    if (named && std::ranges::count(selection.operators, op.get()) == 0) continue;
    const Schema* schema = op->schema.get();
    const auto is_offered = [&](DType dtype) { return selection.offered(*schema, dtype); };
    if (selection.offered && std::ranges::none_of(schema->dtypes, is_offered)) continue;
    try {
      require_names(*schema, selection);
      if (select_dtypes(*schema, selection).empty()) {
        throw Error(std::string(schema->name) + " takes only " +
                    listed(schema->dtypes, [](DType dtype) { return name_of(dtype); }));
      }
      operators.push_back(op.get());
    } catch (const Error&) {
      if (named) throw;
    }
  }
  if (operators.empty()) {
    const auto key = [](const auto& entry) { return entry.first; };
    throw Error("no operator takes all of these. Inputs: " + listed(selection.supplied, key) +
                "; attributes: " + listed(selection.attributes, key) +
                "; types: " + listed(selection.dtypes, [](DType dtype) { return name_of(dtype); }) +
                ". `kernelgate list --arguments` shows the names");
  }
  return operators;
}

std::vector<CaseGroup> select_cases(const Operators& known, const Selection& selection) {
  CaseOptions imposed = selection.attributes;
  for (const auto& [name, list] : selection.supplied) {
    imposed[name] = fingerprint(list);
  }
  std::vector<CaseGroup> groups;
  for (const Operator* op : select_operators(known, selection)) {
    for (const DType dtype : select_dtypes(*op->schema, selection)) {
      for (CaseGroup& group : groups_for(*op, dtype, selection)) {
        impose(imposed, group);
        groups.push_back(std::move(group));
      }
    }
  }
  return groups;
}

}  // namespace kernelgate::verify
