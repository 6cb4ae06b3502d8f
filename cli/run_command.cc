#include "cli/commands.h"
#include "kernels/core/text.h"
#include "reports/atomic_file.h"
#include "verify/files/case_file.h"
#include "verify/memory_limit.h"

namespace kernelgate::cli {
namespace {

std::vector<Entrant> chosen_entrants(Session& session) {
  const Request& request = session.request();
  if (request.backends.size() == 1 && same_name(request.backends.front(), kReference)) {
    return {{std::string(kReference)}};
  }
  return entrants_of(session.contenders(std::span(&session.registry().backend("cpu"), 1)));
}

reports::Subject subject_in(const Session& session, const std::string& path) {
  const verify::Problem problem = verify::read_case_file(session.registry(), path).problem;
  verify::require_memory(problem, 2, path);
  return subject_of(path, problem);
}

}  // namespace

ExitStatus run_command(Session& session) {
  const Request& request = session.request();
  const std::vector<Entrant> entrants =
      request.backends.size() > 1 ? std::vector<Entrant>() : chosen_entrants(session);
  if (entrants.size() != 1) throw Error("run takes one backend or plug-in");
  reports::require_writable(request.out);

  const Job job{Task::save, subject_in(session, request.files.front()), entrants, request.out};
  const reports::Judgement outcome = session.dispatcher().submit(job).judgements.at(0);
  if (!has_run(outcome.verdict)) throw Error(outcome.message);
  if (is_failure(outcome.verdict)) {
    session.console().errors << name_of(outcome.verdict) << ": " << outcome.message << '\n';
    return kFailed;
  }
  session.console().out << "Wrote " << request.out << '\n';
  return kPassed;
}

}  // namespace kernelgate::cli
