#include "cli/commands.h"
#include "kernels/core/text.h"
#include "reports/atomic_file.h"
#include "verify/files/case_file.h"
#include "verify/memory_limit.h"
#include "verify/staged_call.h"

namespace kernelgate::cli {

ExitStatus run_command(Session& session) {
  const Request& request = session.request();
  if (request.backends.size() > 1) throw Error("run takes one backend");
  reports::require_writable(request.out);
  verify::CaseFile contents = verify::read_case_file(session.registry(), request.files.front());
  const verify::Problem& problem = contents.problem;
  verify::require_memory(problem, 1, request.files.front());

  const std::string name = request.backends.empty() ? "cpu" : request.backends.front();
  if (same_name(name, "reference")) {
    contents.outputs = problem.make_outputs();
    write_outputs(problem.call(contents.outputs),
                  reference::reference_for(*problem.schema).precise());
  } else {
    verify::StagedCall call(problem, session.registry().backend(name), request.threads);
    call.run();
    contents.outputs = call.outputs();
  }
  write_case_file(contents, request.out);
  session.console().out << "Wrote " << request.out << '\n';
  return kPassed;
}

}  // namespace kernelgate::cli
