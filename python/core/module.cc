#include <system_error>

#include "kernelgate/error.h"
#include "python/core/bindings.h"
#include "reports/model/provenance.h"

namespace kernelgate::python {

namespace {

void translate_system_error(const std::exception_ptr& thrown, void* /*unused*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::system_error& error) {
    PyErr_SetString(PyExc_OSError, error.what());
  }
}

void bind(nb::module_& module) {
  // Frameworks still hold tensors and functions when the interpreter ends.
  nb::set_leak_warnings(false);
  module.attr("version") = reports::this_build().version;
  const nb::exception<Error> error(module, "Error");
  error.attr("__module__") = "kernelgate";
  nb::register_exception_translator(translate_system_error);
  bind_tensors(module);
  bind_schemas(module);
  bind_definitions(module);
  bind_case_inputs(module);
  bind_options(module);
  bind_results(module);
  bind_runs(module);
  bind_models(module);
}

}  // namespace
}  // namespace kernelgate::python

NB_MODULE(_core, module) {
  kernelgate::python::bind(module);
}
