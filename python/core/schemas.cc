#include "kernelgate/registry.h"
#include "python/core/bindings.h"
#include "verify/builtin_operators.h"

namespace kernelgate::python {
namespace {

using verify::Operator;

template <class Spec>
nb::class_<Spec> bind_argument(nb::module_& module, const char* name) {
  return nb::class_<Spec>(module, name)
      .def_ro("name", &Spec::name)
      .def_prop_ro("is_list", [](const Spec& self) { return self.presence == Presence::list; })
      .def_prop_ro("is_optional", [](const Spec& self) {
        if constexpr (std::is_same_v<Spec, InputSpec>) {
          if (self.is_optional_list) return true;
        }
        return self.presence == Presence::optional;
      });
}

nb::object default_of(const AttributeSpec& spec) {
  return spec.default_value ? to_python(spec, *spec.default_value) : nb::none();
}

nb::object type_of(const AttributeSpec& spec) {
  const bool is_real = spec.kind == AttributeKind::real || spec.kind == AttributeKind::real_f32;
  return nb::borrow(to_python(spec, is_real ? Scalar(0.0) : Scalar(0)).type());
}

std::vector<std::string_view> dtypes_of(const Operator& op) {
  const Schema& schema = *op.schema;
  std::vector<std::string_view> names(schema.dtypes.size());
  std::ranges::transform(schema.dtypes, names.begin(), [](DType dtype) { return name_of(dtype); });
  return names;
}

}  // namespace

nb::object to_python(const AttributeSpec& spec, Scalar value) {
  if (spec.kind == AttributeKind::boolean) return nb::cast(value.as<bool>());
  if (spec.kind == AttributeKind::choice) return nb::cast(spec.choices.at(value.as<std::size_t>()));
  if (spec.kind == AttributeKind::bits64) return nb::cast(value.as<std::uint64_t>());
  return value.is_integer() ? nb::cast(value.as<std::int64_t>()) : nb::cast(value.as<double>());
}

void bind_schemas(nb::module_& module) {
  bind_argument<InputSpec>(module, "Input");
  bind_argument<OutputSpec>(module, "Output").def_ro("replaces", &OutputSpec::replaces);
  nb::class_<AttributeSpec>(module, "Attribute")
      .def_ro("name", &AttributeSpec::name)
      .def_prop_ro("is_key",
                   [](const AttributeSpec& self) { return self.kind == AttributeKind::bits64; })
      .def_prop_ro("default", default_of)
      .def_prop_ro("type", type_of);
  nb::class_<Operator>(module, "Operator")
      .def_prop_ro("name", &Operator::name)
      .def_prop_ro("dtypes", dtypes_of)
      .def_prop_ro("inputs", [](const Operator& self) { return self.schema->inputs; })
      .def_prop_ro("attributes", [](const Operator& self) { return self.schema->attributes; })
      .def_prop_ro("outputs", [](const Operator& self) { return self.schema->outputs; })
      .def_prop_ro("given", [](const Operator& self) { return self.reference.given; })
      .def_prop_ro("axis_attribute",
                   [](const Operator& self) { return self.dimensions->axis_attribute(); });
  module.def("library_operators", [] {
    const Registry library = make_registry();
    std::vector<std::string_view> names;
    for (const Schema* schema : library.operators()) {
      names.push_back(schema->name);
    }
    return names;
  });
  module.def(
      "operator", [](std::string_view name) { return &verify::builtin_operators().named(name); },
      nb::rv_policy::reference);
}

}  // namespace kernelgate::python
