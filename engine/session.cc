#include "engine/session.h"

#include <fmt/format.h>

#include "bench/throughput.h"
#include "engine/libraries.h"
#include "engine/option_table.h"
#include "engine/output_files.h"
#include "kernelgate/context.h"
#include "kernels/xpu/emulator/options.h"
#include "reports/model/provenance.h"
#include "reports/model/run_status.h"
#include "reports/model/summary.h"
#include "text/shell.h"
#include "text/text.h"
#include "verify/execute/external_backend.h"
#include "verify/execute/framework_backend.h"

namespace kernelgate::engine {
namespace {

void require_no_conflict(const Options& options) {
  const bool shapes_the_sweep = !options.shapes.empty() || !options.attributes.empty();
  if (!options.case_ids.empty() && shapes_the_sweep) {
    throw Error("--case excludes --shape and --attr, since an id has its own");
  }
  if (!options.case_files.empty() &&
      (shapes_the_sweep || !options.case_ids.empty() || !options.inputs.empty())) {
    throw Error("a case file excludes --shape, --case, --input and --attr");
  }
  if (options.in_process && options.timeout > 0) throw Error("--timeout excludes --in-process");
}

verify::Selection make_selection(const Options& options, const verify::Operators& operators) {
  verify::Selection selection{.dtypes = options.dtypes,
                              .sweep = {options.profile, options.seed, options.layouts},
                              .attributes = options.attributes};
  for (const std::string& name : options.operators) {
    selection.operators.push_back(&operators.named(name));
  }
  for (const Shape& shape : options.shapes) {
    if (std::ranges::count(selection.shapes, shape) == 0) selection.shapes.push_back(shape);
  }
  selection.supplied = read_inputs(options.inputs);
  return selection;
}

void require_dispensable(const std::string& output, const verify::Operators& operators,
                         const verify::Selection& selection) {
  bool is_known = false;
  for (const auto& op : operators) {
    const std::vector<OutputSpec>& outputs = op->schema->outputs;
    const bool is_selected =
        selection.operators.empty() || std::ranges::count(selection.operators, op.get()) != 0;
    if (!is_selected || std::ranges::count(outputs, output, &OutputSpec::name) == 0) continue;
    is_known = true;
    if (output == outputs.front().name || std::ranges::count(op->reference.given, output) != 0) {
      throw Error(
          fmt::format("{} cannot be left unchecked: {} is judged by it", output, op->name()));
    }
  }
  if (!is_known) throw Error("there is no output " + in_quotes(output) + " to leave unchecked");
}

reports::Origin origin_of(const Options& options) {
  const std::vector<std::string> targets = simd_targets();
  return {.seed = options.seed,
          .profile = std::string(name_of(options.profile)),
          .machine = {reports::cpu_name(),
                      options.simd.empty() ? targets.front()
                                           : find_named(targets, "SIMD target", options.simd),
                      options.threads > 0 ? options.threads : default_context().options().threads},
          .build = reports::this_build(),
          .edition = reports::kSweepEdition};
}

reports::Scope scope_of(const Options& options, const verify::Selection& selection) {
  reports::Scope scope;
  for (const verify::Operator* op : selection.operators) {
    scope.operators.emplace_back(op->name());
  }
  for (const DType dtype : selection.dtypes) {
    if (options.dtypes_are_named) scope.dtypes.emplace_back(name_of(dtype));
  }
  return scope;
}

}  // namespace

Session::Session(const Options& options, const RunEnvironment& environment,
                 IdleThreads idle_threads)
    : options_(options),
      replayed_(options),
      environment_(environment),
      registry_(make_registry(options, environment)),
      dispatcher_(options, environment, idle_threads, registry_),
      results_{.origins = {origin_of(options)}, .shard = options.shard} {
  replayed_.case_ids.clear();
  replayed_.case_files.clear();
  require_no_conflict(options);
  require_harmless_outputs(options);
  require_compatible(options.plugins);
  selection_ = make_selection(options, environment.operators);
  for (const std::string& output : options.unchecked) {
    require_dispensable(output, environment.operators, selection_);
  }
  results_.origin().scope = scope_of(options, selection_);
}

std::vector<verify::BackendUnderTest> Session::tested_backends(
    std::span<const std::shared_ptr<const Backend>> fallback) {
  std::vector<std::shared_ptr<const Backend>> chosen;
  std::vector<std::string> names = options_.backends;
  const auto names_plugin = [this](const std::string& name) {
    return is_plugin(*registry_.backend(name));
  };
  if (std::ranges::none_of(names, names_plugin)) {
    const auto is_subject = [this](const std::string& plugin) {
      return std::ranges::none_of(options_.peers, [&](const std::string& peer) {
        return registry_.backend(peer)->name() == plugin;
      });
    };
    std::ranges::copy_if(dispatcher_.plugins(), std::back_inserter(names), is_subject);
  }
  for (const std::string& name : names) {
    const auto& backend = registry_.backend(name);
    if (const std::string reason = backend->unavailable_reason(); !reason.empty()) {
      throw Error("backend " + backend->name() + " is unavailable: " + reason);
    }
    if (std::ranges::count(chosen, backend) == 0) chosen.push_back(backend);
  }
  std::vector<verify::BackendUnderTest> result;
  for (const auto& backend : chosen.empty() ? fallback : chosen) {
    result.push_back(verify::under_test(backend, options_.level));
    if (verify::is_external(*backend))
      results_.origin().scope.external.try_emplace(backend->name());
    if (!backend->hardware().empty()) results_.origin().machine.gpu = backend->hardware();
    if (backend->traits().device == Device::xpu)
      results_.origin().machine.xpu = xpu::to_string(options_.xpu);
  }
  return result;
}

bool Session::is_plugin(const Backend& backend) const {
  return std::ranges::count(dispatcher_.plugins(), backend.name()) != 0;
}

verify::Selection Session::selection_for(std::span<const verify::BackendUnderTest> backends) const {
  verify::Selection narrowed = selection_;
  narrowed.sweep.is_for_functions =
      std::ranges::any_of(backends, [](const verify::BackendUnderTest& tested) {
        return verify::as_framework(*tested.backend) != nullptr;
      });
  if (!narrowed.operators.empty()) return narrowed;
  narrowed.offered = [offering = std::vector(backends.begin(), backends.end())](
                         const Schema& schema, DType dtype) {
    return any_supports(offering, schema, dtype);
  };
  return narrowed;
}

bool Session::wants(const verify::Operator& op, DType dtype, std::string_view source) const {
  const auto admits = [](const auto& list, auto item) {
    return list.empty() || std::ranges::count(list, item) != 0;
  };
  if (admits(selection_.operators, &op) && admits(selection_.dtypes, dtype)) return true;
  environment_.note(
      fmt::format("left out by --op or --dtype: {}, {} in {}", source, op.name(), name_of(dtype)));
  return false;
}

std::vector<verify::Case> Session::named_cases() const {
  std::vector<verify::Case> cases;
  for (const std::string& id : options_.case_ids) {
    verify::Case description = verify::parse_case(operators(), id);
    if (wants(*description.op, description.dtype, id)) cases.push_back(std::move(description));
  }
  return cases;
}

std::vector<verify::Case> Session::timed_cases(std::span<const verify::BackendUnderTest> backends,
                                               Fidelity fidelity) const {
  if (selection_.sweep.profile == verify::Profile::huge) {
    throw Error("--profile huge is for verify; to time a large tensor, give its --shape");
  }
  return options_.case_ids.empty()
             ? bench::select_timed_cases(operators(), selection_for(backends), fidelity)
             : named_cases();
}

std::string Session::command_line(std::string command, std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {environment_.program, std::move(command)});
  return shell_command(arguments);
}

Options Session::options_to_repeat(std::span<const reports::Subject> cases) const {
  Options repeating = replayed_;
  for (const reports::Subject& subject : cases) {
    if (subject.file.empty()) {
      repeating.case_ids.push_back(subject.id);
    } else {
      repeating.case_files.push_back(subject.file);
    }
  }
  return repeating;
}

std::string Session::replay_of(std::span<const reports::Subject> cases,
                               const verify::BackendUnderTest& tested) const {
  Options repeating = options_to_repeat(cases);
  repeating.backends = {tested.backend->name()};
  repeating.level = tested.level;
  // A plug-in's name can depend on those before it, so all are loaded or none.
  if (!is_plugin(*tested.backend)) repeating.plugins.clear();
  if (tested.backend->traits().device != Device::xpu) repeating.xpu = {};
  return environment_.spell_replay ? environment_.spell_replay(repeating)
                                   : command_line("verify", replay_arguments(repeating, kVerify));
}

reports::AccuracyResult Session::result_of(reports::Subject subject,
                                           const verify::BackendUnderTest& tested,
                                           reports::Judgement judgement) const {
  subject.backend = tested.backend->name();
  std::string command = replay_of({&subject, 1}, tested);
  return {std::move(subject), std::string(name_of(tested.level)), std::move(judgement),
          std::move(command)};
}

void Session::pass_over(const std::string& refusal) const {
  if (!options_.operators.empty() || !options_.case_ids.empty()) throw Error(refusal);
  environment_.note("not timed: " + refusal);
}

reports::Results Session::finish() {
  for (auto& [name, kernels] : results_.origin().scope.external) {
    if (dispatcher_.seen().contains(name)) kernels = dispatcher_.seen().at(name);
  }
  return finished(std::move(results_));
}

reports::Results finished(reports::Results results) {
  // A shard with no case still has its file, which the merge needs.
  if (results.accuracy.empty() && results.complete && results.shard.count == 1 &&
      results.changes.empty() && results.comparisons.empty()) {
    throw Error("nothing was checked: no case fits the request");
  }
  if (results.failures.empty()) results.failures = group_failures(results.accuracy);
  return results;
}

bool has_passed(const reports::Results& results) {
  const reports::RunStatus status = status_of(results);
  if (status == reports::RunStatus::incomplete) {
    throw Error("nothing failed, but an interrupted run is no pass");
  }
  if (status == reports::RunStatus::nothing_checked) {
    const auto has_pass = [](const reports::AccuracyResult& result) {
      return result.judgement.verdict == reports::Verdict::pass;
    };
    const bool is_merged = results.origins.size() > 1;
    throw Error(fmt::format(
        "nothing was checked: no case passed or failed{}",
        is_merged ? " in one of the runs"
                  : (std::ranges::any_of(results.accuracy, has_pass) ? ", except on empty tensors"
                                                                     : "")));
  }
  if (status == reports::RunStatus::inconclusive) throw Error(inconclusive_parts(results).front());
  return is_pass(status);
}

bool any_supports(std::span<const verify::BackendUnderTest> backends, const Schema& schema,
                  DType dtype) {
  return std::ranges::any_of(backends, [&](const verify::BackendUnderTest& tested) {
    return tested.backend->supports(schema, dtype);
  });
}

}  // namespace kernelgate::engine
