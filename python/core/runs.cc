// The engine's runs, with Python's kernels as further backends.
#include <malloc.h>

#include <iostream>
#include <sstream>

#include "engine/definitions.h"
#include "engine/engine.h"
#include "engine/selftest.h"
#include "engine/workers/worker.h"
#include "kernelgate/error.h"
#include "python/core/callable_backend.h"
#include "python/core/torch_device.h"
#include "reports/model/result_file.h"
#include "reports/render/findings.h"
#include "reports/render/terminal.h"
#include "verify/execute/guard_pages.h"
#include "verify/execute/interruption.h"
#include "verify/execute/plugin.h"
#include "verify/execute/scoped_environment.h"

namespace kernelgate::python {
namespace {

/// A framework allocates its outputs in every call. Were each one mapped afresh, a benchmark would
/// time page faults, and be several times off.
class KeptPages {
 public:
  KeptPages() {
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, std::numeric_limits<int>::max());
  }
  KeptPages(const KeptPages&) = delete;
  KeptPages& operator=(const KeptPages&) = delete;
  /// The old settings cannot be read, so this sets what glibc reaches after large allocations.
  ~KeptPages() {
    mallopt(M_MMAP_MAX, 65536);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    malloc_trim(0);
  }
};

/// `probe` is `verify` that asks only whether each backend fails. It is no error if nothing is
/// checked.
enum class Task : std::uint8_t { verify, probe, bench, compare, selftest };

std::shared_ptr<CallableBackend> make_backend(const std::string& name, const nb::list& kernels,
                                              const Registry& registry,
                                              const std::fenv_t& environment) {
  const nb::object framework = kernels[0].attr("framework");
  const Device device = nb::cast<bool>(framework.attr("on_host")) ? Device::host : Device::cuda;
  std::shared_ptr<const Backend> owner = registry.backend(verify::own_backend_for(device));
  if (const nb::object own = framework.attr("own_device"); !own.is_none())
    owner = std::make_shared<TorchDevice>(own);
  auto backend = std::make_shared<CallableBackend>(
      Backend::Traits{
          .name = verify::free_name(name, registry), .device = device, .description = "Python"},
      framework, std::move(owner), environment);
  for (const nb::handle kernel : kernels) {
    for (const nb::handle dtype : kernel.attr("dtypes")) {
      backend->add_callable(*nb::cast<const verify::Operator&>(kernel.attr("op")).schema,
                            parse_dtype(nb::cast<std::string_view>(dtype)), nb::borrow(kernel));
    }
  }
  return backend;
}

/// Runs the engine, and prints its report.
reports::Results run_and_print(Task task, const engine::Options& options,
                               const engine::RunEnvironment& environment, std::ostream& text) {
  reports::Results results;
  std::optional<KeptPages> kept;
  if (task == Task::bench || task == Task::compare) kept.emplace();
  if (task == Task::bench) {
    results = engine::run_bench(options, environment);
    print_timing_tables(text, results);
  } else if (task == Task::compare) {
    engine::KernelComparison compared = engine::compare_kernels(options, environment);
    results = std::move(compared.results);
    text << "BASE is " << compared.base << ", and HEAD is " << compared.head << "\n\n";
    print_comparisons(text, results);
  } else {
    results = engine::run_verify(options, environment);
    print_accuracy_table(text, results);
  }
  print_verdicts(text, results);
  engine::write_results(results, options);
  return results;
}

/// `entries` is Functions.selftests, which describes each of the environment's backends.
bool score_and_print(nb::handle entries, const engine::Options& options,
                     const engine::RunEnvironment& environment, std::ostream& text) {
  using reports::LevelReached;
  std::vector<engine::SelftestResult> results;
  for (const nb::handle entry : entries) {
    const bool is_fault = nb::cast<bool>(entry[2]);
    results.push_back({{.schema = nb::cast<const verify::Operator&>(entry[0]).schema.get(),
                        .description = nb::cast<std::string>(entry[1]),
                        .is_fault = is_fault,
                        .reaches = is_fault ? LevelReached::none : LevelReached::standard,
                        .backend = environment.backends.at(results.size())}});
    results.back().fails_usual_test = nb::cast<bool>(entry[3]);
  }
  return print_selftests(text, score_selftests(results, options, environment));
}

void add_definitions(const nb::dict& kernels, engine::Options& options,
                     verify::Operators& operators) {
  for (const auto& [name, list] : kernels) {
    for (const nb::handle kernel : list) {
      const auto& op = nb::cast<const verify::Operator&>(kernel.attr("op"));
      if (!op.definition) continue;
      operators.put(op);
      engine::respell_arguments(options, *op.schema);
    }
  }
}

using Backends = std::vector<std::shared_ptr<CallableBackend>>;

/// `functions` is a kernelgate._run.engine.Functions. Its backends go first among the options' own.
Backends adopt(nb::handle functions, const std::fenv_t& users, engine::Options& options,
               engine::RunEnvironment& environment) {
  const auto kernels = nb::cast<nb::dict>(functions.attr("backends"));
  add_definitions(kernels, options, environment.operators);
  Registry taken = make_registry({}, environment);
  Backends backends;
  const auto add_backends = [&](const nb::dict& lists, std::vector<std::string>& named) {
    std::vector<std::string> names;
    for (const auto& [name, list] : lists) {
      backends.push_back(
          make_backend(nb::cast<std::string>(name), nb::cast<nb::list>(list), taken, users));
      taken.add_backend(backends.back());
      names.push_back(backends.back()->name());
    }
    named.insert(named.begin(), names.begin(), names.end());
  };
  add_backends(kernels, options.backends);
  add_backends(nb::cast<nb::dict>(functions.attr("peers")), options.peers);
  environment.backends.assign(backends.begin(), backends.end());
  return backends;
}

/// `worker` is the command of a process that calls `serve`, or empty for this process. It returns
/// the arguments of kernelgate.Results.
nb::tuple run_engine(Task task, engine::Options options, nb::handle functions,
                     const std::vector<nb::bytes>& worker, const nb::callable& spell_replay,
                     bool is_watched) {
  const verify::ScopedEnvironment ours(FE_DFL_ENV);
  verify::reset_floating_point();
  const verify::ExplainedGuardFaults explained;
  options.stops_at_a_failure |= task == Task::probe;
  std::ostringstream text;
  engine::RunEnvironment environment{
      .notes = &text, .terminal = is_watched ? &std::cerr : nullptr, .log = &std::cerr};
  environment.spell_replay = [&](const engine::Options& repeating) {
    return string_of(nb::cast<nb::bytes>(spell_replay(repeating)));
  };
  const Backends backends = adopt(functions, ours.before(), options, environment);
  // While a worker has the function, no Python runs here that would notice Ctrl-C.
  std::optional<verify::InterruptionScope> interruption;
  std::optional<verify::StoppableEvaluations> stoppable;
  if (worker.empty()) {
    stoppable.emplace();
  } else {
    interruption.emplace();
    std::ranges::transform(worker, std::back_inserter(environment.worker_words), string_of);
    environment.worker = environment.worker_words.front();
    // Only this thread may trace a reference.
    options.jobs = 1;
  }
  const auto rethrow_interruption = [&backends] {
    std::ranges::for_each(backends, &CallableBackend::rethrow_interruption);
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!verify::is_interrupted()) return;
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw nb::python_error();
  };

  try {
    reports::Results results;
    bool passed = false;
    if (task == Task::selftest) {
      passed = score_and_print(functions.attr("selftests"), options, environment, text);
    } else {
      results = run_and_print(task, options, environment, text);
      passed = task != Task::probe && engine::has_passed(results);
    }
    rethrow_interruption();
    return nb::make_tuple(passed, title_of(status_of(results)), decoded(text.str()),
                          result_json(results), zero_output_warnings(results));
  } catch (const std::runtime_error& error) {
    rethrow_interruption();
    // The report so far explains the error, such as why nothing was checked.
    throw Error(error.what() + (text.view().empty() ? "" : "\n\n" + text.str()));
  }
}

/// The worker's side. `load` returns the functions that the run was given.
void serve(Task task, const nb::callable& load) {
  const verify::ScopedEnvironment ours(FE_DFL_ENV);
  std::optional<KeptPages> kept;
  if (task == Task::bench || task == Task::compare) kept.emplace();
  engine::serve_jobs({}, [&](engine::Options& options, engine::RunEnvironment& environment) {
    try {
      adopt(load(), ours.before(), options, environment);
    } catch (const nb::python_error& error) {
      throw Error(nb::str(error.value()).c_str());
    }
  });
}

}  // namespace

void bind_runs(nb::module_& module) {
  nb::enum_<Task>(module, "Task")
      .value("verify", Task::verify)
      .value("probe", Task::probe)
      .value("bench", Task::bench)
      .value("compare", Task::compare)
      .value("selftest", Task::selftest);
  module.def("run", run_engine);
  module.def("serve", serve);
  module.def("pause_time_limit", engine::pause_time_limit);
}

}  // namespace kernelgate::python
