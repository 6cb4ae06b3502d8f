// The program's own commands, run in this process with Python's kernels as further backends.
#include "cli/commands.h"

#include <malloc.h>

#include <iostream>
#include <sstream>

#include "kernelgate/error.h"
#include "kernels/core/text.h"
#include "python/core/callable_backend.h"
#include "reports/atomic_file.h"
#include "reports/result_file.h"
#include "verify/guard_pages.h"
#include "verify/scoped_environment.h"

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

struct Outcome {
  bool passed = false;
  /// What the command printed, and its result file.
  std::string text;
  std::string json;
};

std::shared_ptr<CallableBackend> make_backend(const std::string& name, const nb::list& kernels,
                                              Device device, const std::fenv_t& environment) {
  auto backend = std::make_shared<CallableBackend>(
      Backend::Traits{.name = name, .device = device, .description = "Python"}, library(),
      environment);
  for (const nb::handle kernel : kernels) {
    for (const nb::handle dtype : kernel.attr("dtypes")) {
      backend->add_callable(nb::cast<const Schema&>(kernel.attr("schema")),
                            parse_dtype(nb::cast<std::string_view>(dtype)), nb::borrow(kernel));
    }
  }
  return backend;
}

/// `words` are a command and its flags, in the file system's encoding. `kernels` has a list for
/// each backend's name, and `role` is the flag that names those to the command.
Outcome perform(const std::vector<nb::bytes>& words, const nb::dict& kernels,
                const std::string& role, bool on_gpu, const nb::callable& spell_replay,
                bool show_progress) {
  const verify::ScopedEnvironment ours(FE_DFL_ENV);
  const verify::ExplainedGuardFaults explained;
  const Registry taken = cli::make_harness_registry({});
  std::vector<std::shared_ptr<CallableBackend>> backends;
  for (const auto& [name, own] : kernels) {
    backends.push_back(make_backend(verify::free_name(nb::cast<std::string>(name), taken),
                                    nb::cast<nb::list>(own), on_gpu ? Device::cuda : Device::host,
                                    ours.before()));
  }
  const cli::Means means{.make_registry =
                             [&](const cli::Request& request) {
                               Registry registry = cli::make_harness_registry(request);
                               for (const auto& backend : backends) {
                                 registry.add_backend(backend);
                               }
                               return registry;
                             },
                         .spell_replay =
                             [&](const std::vector<std::string>& flags) {
                               return nb::cast<std::string>(spell_replay(flags));
                             }};
  std::vector<std::string> line{"kernelgate"};
  for (const nb::bytes& word : words) {
    line.emplace_back(word.c_str(), word.size());
  }
  line.insert(line.begin() + 2, {"--in-process", role, listed(backends, &Backend::name)});

  std::ostringstream text;
  const std::optional<cli::Request> request = cli::parse_request(line, text);
  if (!request) throw Error(text.str());
  std::optional<KeptPages> kept;
  if (request->command == "bench") kept.emplace();
  const cli::Console console{text, text, show_progress ? &std::cerr : nullptr};
  cli::Session session(*request, console, means);
  try {
    const cli::ExitStatus status = cli::perform_command(session);
    std::ranges::for_each(backends, &CallableBackend::rethrow_interruption);
    return {status == cli::kPassed, text.str(), result_json(session.results())};
  } catch (const std::runtime_error& error) {
    std::ranges::for_each(backends, &CallableBackend::rethrow_interruption);
    // What it printed says why nothing was checked.
    throw Error(error.what() + (text.view().empty() ? "" : "\n\n" + text.str()));
  }
}

nb::bytes bytes_of(const std::string& text) {
  return nb::bytes(text.data(), text.size());
}

}  // namespace

void bind_commands(nb::module_& module) {
  nb::class_<Outcome>(module, "Outcome")
      .def_ro("passed", &Outcome::passed)
      .def_prop_ro("text", [](const Outcome& self) { return bytes_of(self.text); })
      .def_ro("json", &Outcome::json);
  module.def("save_results", [](std::string_view json, const nb::bytes& path) {
    const std::string file(path.c_str(), path.size());
    cli::require_free_for_results("saving", file);
    reports::write_atomically(file, json);
  });
  module.def("perform", perform);
}

}  // namespace kernelgate::python
