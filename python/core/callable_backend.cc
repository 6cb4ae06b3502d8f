#include "python/core/callable_backend.h"

#include "plugin/dlpack_types.h"
#include "reports/model/results.h"
#include "verify/execute/interruption.h"
#include "verify/execute/scoped_environment.h"
#include "verify/model/problem.h"

namespace kernelgate::python {
namespace {

verify::Tensors tensors_of(const Call& call) {
  verify::Tensors tensors;
  const auto add = [&tensors](std::string_view name, std::span<const Tensor> list) {
    tensors[std::string(name)].assign(list.begin(), list.end());
  };
  for (const InputSpec& spec : call.schema().inputs) {
    add(spec.name, call.inputs(spec.name));
  }
  for (const OutputSpec& spec : call.schema().outputs) {
    add(spec.name, call.outputs(spec.name));
  }
  return tensors;
}

nb::dict attributes_of(const Call& call) {
  nb::dict attributes;
  for (const AttributeSpec& spec : call.schema().attributes) {
    attributes[nb::cast(spec.name)] = to_python(
        spec, is_real(spec, call.dtype()) ? Scalar(call.real(spec.name)) : call.integer(spec.name));
  }
  return attributes;
}

}  // namespace

CallableBackend::CallableBackend(const Traits& traits, const Registry& registry,
                                 const std::fenv_t& environment)
    : ExternalBackend(traits, registry.backend(verify::own_backend_for(traits.device))),
      environment_(environment) {}

void CallableBackend::add_callable(const Schema& schema, DType dtype, const nb::object& kernel) {
  add_kernel(schema, dtype, [this, kernel](Context& context, const Call& call) {
    try {
      run(kernel, context, call);
    } catch (const nb::python_error& error) {
      throw_verdict(error);
    }
  });
}

void CallableBackend::run(nb::handle kernel, Context& context, const Call& call) {
  const verify::ScopedEnvironment users(&environment_);
  const nb::object bound = kernel.attr("bind")(tensors_of(call), attributes_of(call));
  const nb::object invoke = bound.attr("invoke");
  nb::object returned;
  if (seconds_) {
    seconds_ = ExternalBackend::time(context, [&] { returned = invoke(); });
    return;
  }
  returned = invoke();
  for (const nb::handle omitted : bound.attr("store")(returned)) {
    std::ranges::fill(call.outputs(nb::cast<std::string_view>(omitted)), Tensor());
  }
}

void CallableBackend::throw_verdict(const nb::python_error& error) {
  if (!error.matches(PyExc_Exception)) {
    interruption_ = std::current_exception();
    throw verify::Interrupted();
  }
  const nb::object describe = nb::module_::import_("kernelgate._kernel").attr("describe");
  const auto text = nb::cast<std::string>(describe(error.value()));
  if (error.matches(PyExc_NotImplementedError)) {
    throw UnsupportedError(std::string(reports::kPassedOver) + text);
  }
  throw Error(text);
}

double CallableBackend::time(Context& /*context*/, const std::function<void()>& work) const {
  seconds_ = 0;
  try {
    work();
  } catch (...) {
    seconds_.reset();
    throw;
  }
  return std::exchange(seconds_, std::nullopt).value_or(0);
}

void CallableBackend::rethrow_interruption() const {
  if (interruption_) std::rethrow_exception(interruption_);
}

}  // namespace kernelgate::python
