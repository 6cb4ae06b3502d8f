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

nb::dict views_of(const verify::Views& views) {
  nb::dict lists;
  for (const auto& [name, list] : views) {
    lists[name.c_str()] = list;
  }
  return lists;
}

}  // namespace

CallableBackend::CallableBackend(const Traits& traits, const Registry& registry,
                                 const std::fenv_t& environment)
    : FrameworkBackend(traits, registry.backend(verify::own_backend_for(traits.device))),
      environment_(environment) {}

void CallableBackend::add_callable(const Schema& schema, DType dtype, const nb::object& kernel) {
  callables_[{&schema, dtype}] = kernel;
  // Only a timed call comes this way.
  add_kernel(schema, dtype, [this](Context& context, const Call& call) {
    with_bound(call, {}, nb::dict(), [&](nb::handle bound) {
      const nb::object invoke = bound.attr("invoke");
      nb::object returned;
      seconds_ = FrameworkBackend::time(context, [&] { returned = invoke(); });
    });
  });
}

void CallableBackend::with_bound(const Call& call, const verify::Views& views, nb::handle kept,
                                 const std::function<void(nb::handle)>& use) const {
  kernel(call.schema(), call.dtype());
  const nb::object& callable = callables_.at({&call.schema(), call.dtype()});
  try {
    const verify::ScopedEnvironment users(&environment_);
    const nb::object staged =
        nb::module_::import_("kernelgate._staging")
            .attr("Staged")(callable.attr("framework"), tensors_of(call), views_of(views), kept);
    use(callable.attr("bind")(staged, attributes_of(call)));
  } catch (const nb::python_error& error) {
    throw_verdict(error);
  }
}

void CallableBackend::run_staged(const Call& call, const verify::Views& views,
                                 std::any& kept) const {
  if (!kept.has_value()) kept = nb::dict();
  with_bound(call, views, std::any_cast<nb::dict&>(kept), [&](nb::handle bound) {
    for (const nb::handle omitted : bound.attr("run")()) {
      std::ranges::fill(call.outputs(nb::cast<std::string_view>(omitted)), Tensor());
    }
    seen_.ran_on_views |= !views.empty();
    seen_.allocates_outputs |= nb::cast<bool>(bound.attr("has_allocated"));
  });
}

void CallableBackend::throw_verdict(const nb::python_error& error) const {
  if (!error.matches(PyExc_Exception)) {
    interruption_ = std::current_exception();
    throw verify::Interrupted();
  }
  const nb::module_ verdicts = nb::module_::import_("kernelgate._verdicts");
  const auto text = nb::cast<std::string>(verdicts.attr("describe")(error.value()));
  if (error.matches(verdicts.attr("OutOfBoundsError"))) throw verify::OutOfBounds(text);
  if (error.matches(verdicts.attr("OutOfTimeError"))) {
    throw verify::OutOfTime(std::string(reports::kPassedOver) + text);
  }
  if (error.matches(PyExc_NotImplementedError)) {
    throw UnsupportedError(std::string(reports::kPassedOver) + text);
  }
  throw Error(text);
}

double CallableBackend::time(Context& /*context*/, const std::function<void()>& work) const {
  work();
  return seconds_;
}

void CallableBackend::rethrow_interruption() const {
  if (interruption_) std::rethrow_exception(interruption_);
}

}  // namespace kernelgate::python
