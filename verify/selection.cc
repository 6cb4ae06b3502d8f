#include "verify/selection.h"

#include "kernels/core/text.h"
#include "verify/input_maker.h"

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

/// The shapes of the main input: that of a supplied tensor as large as it, else the user's, else
/// one that fits the smaller tensors supplied.
std::vector<Shape> main_shapes(const Schema& schema, const Selection& selection) {
  constexpr std::int64_t kRows = 67;
  Shape fitting{kRows, 131};
  for (const auto& [name, list] : selection.supplied) {
    const std::size_t input = schema.input_index(name);
    if (input == 0 || schema.inputs[input].shape == ShapeRule::like_main) {
      const Shape& own = list.front().shape();
      if (selection.shapes.empty() || selection.shapes == std::vector{own}) return {own};
      throw Error("--shape differs from the shape of --input " + name + ", " + to_string(own));
    }
    if (std::ranges::count(recipe_for(schema).per_column, name) != 0) {
      fitting = {kRows, list.front().elements()};
    }
  }
  return selection.shapes.empty() ? std::vector{fitting} : selection.shapes;
}

void impose(const Options& options, CaseGroup& group) {
  for (Case& one : group.cases) {
    for (const auto& [name, value] : options) {
      one.options.erase("no_" + name);
      one.options[name] = value;
    }
  }
  remove_repeats(group.cases);
}

std::vector<CaseGroup> groups_for(const Schema& schema, DType dtype, const Selection& selection) {
  if (selection.supplied.empty() && selection.shapes.empty()) {
    CaseGroup group{sweep(schema, dtype, selection.profile), !selection.attributes.empty()};
    if (selection.attributes.empty() &&
        (selection.profile == Profile::quick || selection.profile == Profile::full)) {
      std::ranges::move(study_cases(schema, dtype), std::back_inserter(group.cases));
    }
    return {group};
  }
  const auto on_shape = selection.supplied.empty() ? sweep_shape : sweep_supplied;
  std::vector<CaseGroup> groups;
  for (const Shape& shape : main_shapes(schema, selection)) {
    groups.push_back({on_shape(schema, dtype, shape, selection.profile), true});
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

std::vector<const Schema*> select_operators(const Registry& registry, const Selection& selection) {
  const bool named = !selection.operators.empty();
  std::vector<const Schema*> operators;
  for (const Schema* schema : registry.operators()) {
    if (named && std::ranges::count(selection.operators, schema) == 0) continue;
    const auto is_offered = [&](DType dtype) { return selection.offered(*schema, dtype); };
    if (selection.offered && std::ranges::none_of(schema->dtypes, is_offered)) continue;
    try {
      require_names(*schema, selection);
      if (select_dtypes(*schema, selection).empty()) {
        throw Error(std::string(schema->name) + " takes only " +
                    listed(schema->dtypes, [](DType dtype) { return name_of(dtype); }));
      }
      operators.push_back(schema);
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

std::vector<CaseGroup> select_cases(const Registry& registry, const Selection& selection) {
  Options imposed = selection.attributes;
  for (const auto& [name, list] : selection.supplied) {
    imposed[name] = fingerprint(list);
  }
  std::vector<CaseGroup> groups;
  for (const Schema* schema : select_operators(registry, selection)) {
    for (const DType dtype : select_dtypes(*schema, selection)) {
      for (CaseGroup& group : groups_for(*schema, dtype, selection)) {
        impose(imposed, group);
        groups.push_back(std::move(group));
      }
    }
  }
  return groups;
}

}  // namespace kernelgate::verify
