// The parts of kernelgate._core. python/kernelgate/_core.pyi describes them for Python.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "verify/model/operator.h"

namespace kernelgate::python {

namespace nb = nanobind;

/// Paths cross as bytes, since they need not be UTF-8.
inline std::string string_of(const nb::bytes& bytes) {
  return {bytes.c_str(), bytes.size()};
}
inline nb::bytes bytes_of(const std::string& text) {
  return nb::bytes(text.data(), text.size());
}

/// A file's name or a kernel's message need not be UTF-8.
inline nb::object decoded(const std::string& text) {
  return bytes_of(text).attr("decode")("utf-8", "replace");
}

/// An attribute as a float, an int, a bool, or the name of a choice.
nb::object to_python(const AttributeSpec& spec, Scalar value);

void bind_tensors(nb::module_& module);
void bind_schemas(nb::module_& module);
void bind_definitions(nb::module_& module);
void bind_case_inputs(nb::module_& module);
void bind_options(nb::module_& module);
void bind_results(nb::module_& module);
void bind_runs(nb::module_& module);
void bind_models(nb::module_& module);

}  // namespace kernelgate::python
