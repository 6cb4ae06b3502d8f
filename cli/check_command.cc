#include "cli/commands.h"
#include "reports/progress.h"
#include "reports/terminal.h"
#include "verify/files/binary_file.h"
#include "verify/files/case_file.h"
#include "verify/judge.h"
#include "verify/memory_limit.h"
#include "verify/workers/interruption.h"

namespace kernelgate::cli {
namespace {

void check_files(Session& session) {
  const verify::Level level = session.level().value_or(verify::Level::standard);
  const std::string level_name(name_of(level));
  reports::Progress progress(session.console().terminal, session.request().files.size());
  for (const std::string& path : session.request().files) {
    if (verify::is_interrupted()) {
      session.results().complete = false;
      return;
    }
    progress.step(path);
    const verify::CaseFile contents = verify::read_case_file(session.registry(), path);
    const verify::Problem& problem = contents.problem;
    if (!session.wants(*problem.schema, problem.call().dtype(), path)) continue;
    verify::require_memory(problem, 1, path);
    reports::Subject subject = subject_of(path, problem);
    subject.backend = "stored";
    session.results().accuracy.push_back(
        {subject, level_name,
         verify::about_file(path, [&] { return judge_stored(problem, {contents.outputs, level}); }),
         shell_command({session.request().words.front(), "check", path, "--level", level_name})});
  }
}

}  // namespace

ExitStatus check_command(Session& session) {
  check_files(session);
  print_accuracy_table(session.console().out, session.results());
  return session.conclude();
}

}  // namespace kernelgate::cli
