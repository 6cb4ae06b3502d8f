#include "engine/option_table.h"
#include "engine/session.h"
#include "reports/render/progress.h"
#include "verify/execute/interruption.h"
#include "verify/execute/memory_limit.h"
#include "verify/files/binary_file.h"
#include "verify/files/case_file.h"
#include "verify/judge/judge.h"

namespace kernelgate::engine {

reports::Results run_check(const Options& options, const RunEnvironment& environment) {
  Session session(options, environment);
  const verify::Level level = options.level.value_or(verify::Level::standard);
  const std::string level_name(name_of(level));
  reports::Progress progress(session.environment().terminal, options.case_files.size());
  for (const std::string& path : options.case_files) {
    if (verify::is_interrupted()) {
      session.results().complete = false;
      break;
    }
    progress.step(path);
    const verify::CaseFile contents = verify::read_case_file(session.operators(), path);
    const verify::CaseInputs& inputs = contents.inputs;
    if (!session.wants(*inputs.op, inputs.call().dtype(), path)) continue;
    verify::require_memory(inputs.cost(), 1, path);
    reports::Subject subject = job_case(path, inputs).subject;
    subject.backend = "stored";
    Options repeating = session.options_to_repeat({});
    repeating.level = level;
    std::vector<std::string> replay = replay_arguments(repeating, kCheck);
    replay.insert(replay.begin(), path);
    const verify::KernelOutputs stored{
        .outputs = contents.outputs, .level = level, .most_exact_work = options.most_exact_work()};
    session.results().accuracy.push_back(
        {subject, level_name,
         verify::about_file(path, [&] { return judge_stored(inputs, stored); }),
         session.command_line("check", replay)});
  }
  return session.finish();
}

}  // namespace kernelgate::engine
