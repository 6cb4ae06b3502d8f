// The engine's runs, in this process, with Python's kernels as further backends.
#include <malloc.h>

#include <iostream>
#include <sstream>

#include "engine/engine.h"
#include "kernelgate/error.h"
#include "python/core/callable_backend.h"
#include "python/core/results.h"
#include "reports/render/terminal.h"
#include "verify/execute/guard_pages.h"
#include "verify/execute/scoped_environment.h"
#include "verify/plugins/plugin.h"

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
  /// The settings cannot be read. These are where glibc's own end up after large allocations.
  ~KeptPages() {
    mallopt(M_MMAP_MAX, 65536);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    malloc_trim(0);
  }
};

enum class Task : std::uint8_t { verify, bench, bench_as_peers };

std::shared_ptr<CallableBackend> make_backend(const std::string& name, const nb::list& kernels,
                                              Device device, const Registry& registry,
                                              const std::fenv_t& environment) {
  auto backend = std::make_shared<CallableBackend>(
      Backend::Traits{
          .name = verify::free_name(name, registry), .device = device, .description = "Python"},
      registry, environment);
  for (const nb::handle kernel : kernels) {
    for (const nb::handle dtype : kernel.attr("dtypes")) {
      backend->add_callable(*nb::cast<const verify::Operator&>(kernel.attr("op")).schema,
                            parse_dtype(nb::cast<std::string_view>(dtype)), nb::borrow(kernel));
    }
  }
  return backend;
}

Outcome run_and_print(Task task, const engine::Options& options,
                      const engine::RunEnvironment& environment, std::ostringstream& text) {
  Outcome outcome;
  if (task == Task::verify) {
    outcome.results = engine::run_verify(options, environment);
    print_accuracy_table(text, outcome.results);
  } else {
    const KeptPages kept;
    outcome.results = engine::run_bench(options, environment);
    print_timing_tables(text, outcome.results);
  }
  print_verdicts(text, outcome.results);
  engine::write_results(outcome.results, options);
  outcome.passed = engine::has_passed(outcome.results);
  outcome.text = text.str();
  return outcome;
}

/// `kernels` has a list for each backend's name.
Outcome run_engine(Task task, engine::Options options, const nb::dict& kernels, bool on_gpu,
                   const nb::callable& spell_replay, bool show_progress) {
  const verify::ScopedEnvironment ours(FE_DFL_ENV);
  const verify::ExplainedGuardFaults explained;
  std::ostringstream text;
  engine::RunEnvironment environment{.notes = &text,
                                     .terminal = show_progress ? &std::cerr : nullptr};
  environment.spell_replay = [&](const engine::Options& repeating) {
    return string_of(nb::cast<nb::bytes>(spell_replay(repeating)));
  };
  const Registry usual = make_registry({}, environment);
  std::vector<std::shared_ptr<CallableBackend>> backends;
  std::vector<std::string> names;
  for (const auto& [name, own] : kernels) {
    backends.push_back(make_backend(nb::cast<std::string>(name), nb::cast<nb::list>(own),
                                    on_gpu ? Device::cuda : Device::host, usual, ours.before()));
    names.push_back(backends.back()->name());
  }
  environment.backends.assign(backends.begin(), backends.end());
  std::vector<std::string>& named = task == Task::bench_as_peers ? options.peers : options.backends;
  named.insert(named.begin(), names.begin(), names.end());

  try {
    Outcome outcome = run_and_print(task, options, environment, text);
    std::ranges::for_each(backends, &CallableBackend::rethrow_interruption);
    return outcome;
  } catch (const std::runtime_error& error) {
    std::ranges::for_each(backends, &CallableBackend::rethrow_interruption);
    // What it printed says why nothing was checked.
    throw Error(error.what() + (text.view().empty() ? "" : "\n\n" + text.str()));
  }
}

}  // namespace

void bind_runs(nb::module_& module) {
  nb::enum_<Task>(module, "Task")
      .value("verify", Task::verify)
      .value("bench", Task::bench)
      .value("bench_as_peers", Task::bench_as_peers);
  module.def("run", run_engine);
}

}  // namespace kernelgate::python
