// A run on the recorded calls of a model's modules.
#include <iostream>
#include <sstream>
#include <utility>

#include "engine/model_run.h"
#include "python/core/bindings.h"
#include "reports/model/result_file.h"
#include "reports/model/run_status.h"
#include "reports/render/terminal.h"
#include "verify/execute/interruption.h"
#include "verify/execute/scoped_environment.h"
#include "verify/files/definition_file.h"

namespace kernelgate::python {
namespace {

using reference::Tables;
using reports::Judgement;
using reports::Verdict;

verify::Tensors as_lists(const Tables& tensors) {
  verify::Tensors lists;
  for (const auto& [name, tensor] : tensors) {
    lists[name] = {tensor};
  }
  return lists;
}

/// `subject` is a kernelgate._model.findings.Subject.
reports::Subject subject_from(nb::handle subject) {
  const auto text = [&](const char* name) { return nb::cast<std::string>(subject.attr(name)); };
  return {.id = text("id"),
          .op = text("kind"),
          .dtype = text("dtype"),
          .shape = nb::cast<std::vector<std::int64_t>>(subject.attr("shape")),
          .allow = nb::cast<std::vector<std::string>>(subject.attr("allow")),
          .module = text("module")};
}

class PythonModelRun {
 public:
  PythonModelRun(engine::Options options, std::string backend, std::size_t calls, bool is_watched)
      : options_(std::move(options)),
        environment_{
            .notes = &text_, .terminal = is_watched ? &std::cerr : nullptr, .log = &std::cerr},
        run_(std::make_unique<engine::ModelRun>(options_, environment_, std::move(backend),
                                                calls)) {}

  void show_progress(std::string_view label) { run_->show_progress(label); }

  /// `recorded` is a kernelgate._model.cases.RecordedCase.
  void judge(nb::handle subject, nb::handle recorded) {
    const verify::ScopedEnvironment ours(FE_DFL_ENV);
    verify::reset_floating_point();
    const verify::StoppableEvaluations stoppable;
    verify::DefinitionRecord record =
        verify::parse_definition(nb::cast<std::string>(recorded.attr("definition")));
    record.tables = nb::cast<Tables>(recorded.attr("tables"));
    const auto op = std::make_shared<verify::Operator>(
        defined_operator(std::make_shared<verify::Definition>(std::move(record))));
    const verify::CaseFile call{{.op = op.get(),
                                 .tensors = as_lists(nb::cast<Tables>(recorded.attr("inputs"))),
                                 .embedded_op = op},
                                as_lists(nb::cast<Tables>(recorded.attr("outputs")))};
    const auto negligible = nb::cast<std::vector<std::string>>(recorded.attr("negligible"));
    try {
      Judgement judgement = run_->judge(subject_from(subject), call, negligible);
      const auto remark = nb::cast<std::string>(subject.attr("remark"));
      if (!remark.empty() && is_failure(judgement.verdict))
        judgement.message.append(judgement.message.empty() ? "" : "\n").append(remark);
      add(subject, std::move(judgement));
    } catch (const std::runtime_error&) {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      throw;
    }
  }

  /// `weights` has each one that differs, with the count and the size of its differences. Without
  /// any, the fault is in the form of the call's results.
  void fail(nb::handle subject, std::string message,
            const std::map<std::string, std::pair<std::int64_t, double>>& weights) {
    Judgement judgement{.verdict = Verdict::fail, .message = std::move(message)};
    // By these a baseline tells this fault from another, and from a worse one.
    for (const auto& [name, wrong] : weights) {
      judgement.check = reports::Check::weights;
      judgement.wrong_outputs[name] = {.finite = wrong.first, .limit_used = wrong.second};
    }
    if (weights.empty()) judgement.wrong_outputs[judgement.message] = {.finite = 1};
    add(subject, std::move(judgement));
  }

  void leave_unjudged(nb::handle subject, std::string_view cause) {
    add(subject, Judgement().skip(Verdict::unsupported, cause));
  }

  void exclude(nb::handle subject) {
    add(subject, {.verdict = Verdict::unavailable, .message = "excluded by name"});
  }

  /// Returns the arguments of kernelgate.Results.
  nb::tuple finish() {
    const reports::Results results = std::exchange(run_, nullptr)->finish();
    print_model_table(text_, results);
    print_verdicts(text_, results);
    const reports::RunStatus status = status_of(results);
    return nb::make_tuple(is_pass(status), title_of(status), decoded(text_.str()),
                          result_json(results), nb::list());
  }

 private:
  void add(nb::handle subject, Judgement judgement) {
    for (const nb::handle output : subject.attr("unchecked")) {
      judgement.unchecked.push_back(nb::cast<std::string>(output));
    }
    run_->add(subject_from(subject), std::move(judgement),
              nb::cast<std::string>(subject.attr("replay")));
  }

  engine::Options options_;
  std::ostringstream text_;
  engine::RunEnvironment environment_;
  /// Its end erases the progress bar.
  std::unique_ptr<engine::ModelRun> run_;
};

}  // namespace

void bind_models(nb::module_& module) {
  nb::class_<PythonModelRun>(module, "ModelRun")
      .def(nb::init<engine::Options, std::string, std::size_t, bool>())
      .def("show_progress", &PythonModelRun::show_progress)
      .def("judge", &PythonModelRun::judge)
      .def("fail", &PythonModelRun::fail)
      .def("leave_unjudged", &PythonModelRun::leave_unjudged)
      .def("exclude", &PythonModelRun::exclude)
      .def("finish", &PythonModelRun::finish);
}

}  // namespace kernelgate::python
