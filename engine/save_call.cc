#include "engine/session.h"
#include "reports/model/atomic_file.h"
#include "text/text.h"
#include "verify/execute/memory_limit.h"
#include "verify/files/case_file.h"

namespace kernelgate::engine {
namespace {

std::vector<BackendName> chosen_backend(Session& session) {
  const std::vector<std::string>& names = session.options().backends;
  if (names.size() > 1) return {};
  if (!names.empty() && same_name(names.front(), kReference)) return {{std::string(kReference)}};
  return names_of(session.tested_backends(std::span(&session.registry().backend("cpu"), 1)));
}

JobCase case_in(const Session& session, const std::string& path) {
  const verify::CaseInputs inputs = verify::read_case_file(session.operators(), path).inputs;
  verify::require_memory(inputs.cost(), 2, path);
  return job_case(path, inputs);
}

}  // namespace

reports::Judgement save_call(const Options& options, const std::string& path,
                             const RunEnvironment& environment) {
  Session session(options, environment);
  const std::vector<BackendName> chosen = chosen_backend(session);
  if (chosen.size() != 1) throw Error("run takes one backend or plug-in");
  reports::require_writable(path);
  const Job job{Task::save, case_in(session, options.case_files.front()), chosen, path};
  reports::Judgement outcome = session.dispatcher().submit(job).judgements.at(0);
  if (!has_run(outcome.verdict)) throw Error(outcome.message);
  return outcome;
}

}  // namespace kernelgate::engine
