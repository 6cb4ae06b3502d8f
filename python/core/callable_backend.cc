#include "python/core/callable_backend.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "plugin/dlpack_types.h"
#include "reports/model/results.h"
#include "verify/execute/interruption.h"
#include "verify/execute/scoped_environment.h"
#include "verify/model/case_inputs.h"

namespace kernelgate::python {
namespace {

/// While one lives, compiled code that calls exit(0) ends the process with a failure.
class NoSilentExit {
 public:
  NoSilentExit() {
    [[maybe_unused]] static const int is_registered = std::atexit([] {
      // A child of the kernel's may exit as it likes.
      if (watched_process_ != getpid()) return;
      std::fputs("kernelgate: the kernel called exit; isolate=True makes that a verdict\n", stderr);
      std::_Exit(1);
    });
    watched_process_ = getpid();
  }
  NoSilentExit(const NoSilentExit&) = delete;
  NoSilentExit& operator=(const NoSilentExit&) = delete;
  ~NoSilentExit() { watched_process_ = 0; }

 private:
  static inline pid_t watched_process_ = 0;
};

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

CallableBackend::CallableBackend(const Traits& traits, nb::handle framework,
                                 std::shared_ptr<const Backend> owner,
                                 const std::fenv_t& environment)
    : FrameworkBackend(traits, std::move(owner)),
      environment_(environment),
      takes_misaligned_(nb::cast<bool>(framework.attr("takes_misaligned"))),
      is_blocking_(nb::cast<bool>(framework.attr("is_blocking"))) {}

void CallableBackend::add_callable(const Schema& schema, DType dtype, const nb::object& kernel) {
  callables_[{&schema, dtype}] = kernel;
  // Only timed calls use this kernel. Judged calls go through run_staged().
  add_kernel(schema, dtype, [this](Context& context, const Call& call) {
    as_user([&] {
      const nb::object bound = bind(call, {}, nb::dict());
      const nb::object invoke = bound.attr("invoke");
      nb::object returned;
      const auto work = [&] { returned = invoke(); };
      // The host's clock sees such a call's work on every stream.
      seconds_ =  // NOLINTNEXTLINE(bugprone-parent-virtual-call)
          is_blocking_ ? Backend::time(context, work) : FrameworkBackend::time(context, work);
    });
  });
}

nb::object CallableBackend::bind(const Call& call, const verify::Views& views,
                                 nb::handle kept) const {
  kernel(call.schema(), call.dtype());
  const nb::object& callable = callables_.at({&call.schema(), call.dtype()});
  const nb::object staged =
      nb::module_::import_("kernelgate._call.staging")
          .attr("Staged")(callable.attr("framework"), tensors_of(call), views_of(views), kept);
  return callable.attr("bind")(staged, attributes_of(call));
}

void CallableBackend::as_user(const std::function<void()>& work) const {
  try {
    const verify::ScopedEnvironment users(&environment_);
    const NoSilentExit no_exit;
    work();
  } catch (const nb::python_error& error) {
    throw_verdict(error);
  }
}

void CallableBackend::run_staged(const verify::FrameworkCall& staged, std::any& kept) const {
  if (!kept.has_value()) kept = nb::dict();
  as_user([&] {
    const nb::object bound = bind(staged.call, staged.views, std::any_cast<nb::dict&>(kept));
    nb::list others;
    for (const Call* other : staged.others) {
      others.append(bind(*other, {}, nb::dict()));
    }
    const verify::Manner& manner = staged.manner;
    for (const nb::handle omitted :
         bound.attr("run")(manner.without_autograd, manner.backward_twice, others)) {
      std::ranges::fill(staged.call.outputs(nb::cast<std::string_view>(omitted)), Tensor());
    }
    seen_.ran_on_views |= !staged.views.empty();
    seen_.allocates_outputs |= nb::cast<bool>(bound.attr("has_allocated"));
    seen_.is_interpreted |= nb::cast<bool>(bound.attr("is_interpreted"));
  });
}

void CallableBackend::throw_verdict(const nb::python_error& error) const {
  if (!error.matches(PyExc_Exception) && !error.matches(PyExc_SystemExit)) {
    interruption_ = std::current_exception();
    throw verify::Interrupted();
  }
  const nb::module_ verdicts = nb::module_::import_("kernelgate._call.verdicts");
  const auto text = nb::cast<std::string>(verdicts.attr("describe")(error.value()));
  if (error.matches(verdicts.attr("OutOfBoundsError"))) throw verify::OutOfBounds(text);
  if (error.matches(verdicts.attr("OutOfTimeError")))
    throw verify::Skipped(text, reports::Verdict::unavailable);
  if (nb::cast<bool>(verdicts.attr("declines")(error.value()))) throw verify::Skipped(text);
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
