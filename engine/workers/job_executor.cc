#include "engine/workers/job_executor.h"

#include "bench/throughput.h"
#include "engine/definitions.h"
#include "engine/engine.h"
#include "engine/option_table.h"
#include "kernelgate/error.h"
#include "verify/execute/framework_backend.h"
#include "verify/files/case_file.h"
#include "verify/files/tensor_file.h"
#include "verify/judge/judge.h"
#include "verify/model/definition.h"
#include "verify/multi_call/multi_call_test.h"
#include "verify/selftest/usual_test.h"
#include "verify/sweep/input_maker.h"

namespace kernelgate::engine {
namespace {

std::int64_t count_not_finite(const std::vector<Tensor>& list) {
  std::int64_t count = 0;
  for (const Tensor& tensor : list) {
    for (std::int64_t index = 0; index < tensor.elements(); ++index) {
      count += std::isfinite(reference::read<double>(tensor, index)) ? 0 : 1;
    }
  }
  return count;
}

/// A user's value that overflows on conversion makes a case much less telling than it looks.
std::vector<std::string> overflow_notes(const verify::Tensors& supplied,
                                        const verify::CaseInputs& inputs) {
  std::vector<std::string> notes;
  for (const auto& [name, list] : supplied) {
    const Tensor& converted = inputs.tensors.at(name).front();
    const std::int64_t count = count_not_finite(inputs.tensors.at(name)) - count_not_finite(list);
    if (count <= 0) continue;
    notes.push_back("note: " + std::to_string(count) + " elements of " + name +
                    " are infinite once rounded to " + std::string(name_of(converted.dtype())));
  }
  return notes;
}

}  // namespace

verify::Tensors read_inputs(const std::vector<InputFile>& inputs) {
  verify::Tensors supplied;
  for (const auto& [name, source] : inputs) {
    supplied[name.substr(0, name.find('.'))].push_back(verify::read_tensor(source));
  }
  return supplied;
}

JobExecutor::JobExecutor(KernelOptions options, const verify::Operators& operators,
                         Registry registry, Announce announce)
    : kernels_(std::move(options)),
      operators_(operators),
      announce_(std::move(announce)),
      registry_(std::move(registry)),
      supplied_(read_inputs(kernels_.inputs)) {
  for (const std::string& path : kernels_.plugins) {
    announce_("plug-in " + path);
    plugins_.push_back(verify::load_plugin(path, registry_));
    announce_("");
  }
  options_ = {kernels_.threads,
              [tell = announce_](const Backend* running) {
                tell(running != nullptr ? running->name() : "");
              },
              kernels_.unchecked, kernels_.most_exact_work()};
}

verify::CaseInputs JobExecutor::inputs_of(const Job& job, Reply& reply) const {
  const reports::Subject& subject = job.on.subject;
  if (!subject.file.empty()) return verify::read_case_file(operators_, subject.file).inputs;
  verify::CaseInputs inputs =
      make_case_inputs(verify::parse_case(operators_, subject.id), kernels_.seed, supplied_);
  reply.notes = overflow_notes(supplied_, inputs);
  return inputs;
}

std::vector<verify::BackendUnderTest> JobExecutor::backends_of(const Job& job) const {
  std::vector<verify::BackendUnderTest> backends;
  backends.reserve(job.backends.size());
  for (const auto& [backend, level] : job.backends) {
    backends.push_back({registry_.backend(backend), level});
  }
  return backends;
}

void JobExecutor::check(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const {
  const std::vector<verify::BackendUnderTest> backends = backends_of(job);
  if (job.on.subject.file.empty()) {
    const verify::Case description = verify::parse_case(operators_, job.on.subject.id);
    if (const verify::MultiCallTest* test = multi_call_test_of(description)) {
      if (!supplied_.empty()) throw Error("a case of many calls cannot take --input");
      for (const verify::BackendUnderTest& tested : backends) {
        verify::MultiCallRun calls(tested, options_);
        test->run(description, kernels_.seed, calls);
        reply.judgements.push_back(calls.judgement());
      }
      return;
    }
  }
  reply.judgements = run_and_judge(inputs, backends, options_);
}

void JobExecutor::save(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const {
  verify::CaseFile contents{inputs};
  reply.judgements.resize(job.backends.size());
  if (job.backends.empty()) {
    // Only the inputs are saved, as for a kernel that crashes.
  } else if (job.backends.front().backend == kReference) {
    contents.outputs = inputs.make_outputs();
    write_outputs(inputs.call(contents.outputs), inputs.op->reference.precise());
  } else {
    verify::KernelRun run =
        run_kernel(inputs, backends_of(job).front(), verify::Guard::start, options_);
    reply.judgements.front() = run.judgement;
    if (!run.outputs || is_failure(run.judgement.verdict)) return;
    contents.outputs = std::move(*run.outputs);
  }
  write_case_file(contents, job.path);
}

void JobExecutor::explain(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const {
  verify::KernelRun run =
      run_kernel(inputs, backends_of(job).front(), verify::Guard::start, options_);
  judge_values(inputs, {&run, 1});
  if (run.outputs) verify::explain(inputs, run.to_judge(), run.judgement);
  reply.judgements = {run.judgement};
}

void JobExecutor::time(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const {
  // Only `cpu` is timed in cache too. A user's kernel would first have to pass that case.
  std::optional<verify::CaseInputs> in_cache;
  const reports::Subject& subject = job.on.subject;
  if (job.backends.front().backend == "cpu" && supplied_.empty() && subject.file.empty()) {
    if (const auto smaller =
            bench::smaller_case_in_cache(verify::parse_case(operators_, subject.id)))
      in_cache = make_case_inputs(*smaller, kernels_.seed);
  }
  bench::Measurement measured =
      bench::check_and_time(inputs, backends_of(job), {options_, kernels_.warm_cache}, in_cache);
  reply.judgements = std::move(measured.judgements);
  reply.timing = std::move(measured.timing);
}

void JobExecutor::time_pair(const Job& job, const verify::CaseInputs& inputs, Reply& reply) const {
  const std::vector<verify::BackendUnderTest> pair = backends_of(job);
  reply.judgements = run_and_judge(inputs, pair, options_);
  const auto passed =
      std::ranges::count(reply.judgements, reports::Verdict::pass, &reports::Judgement::verdict);
  if (passed != 2) return;
  announce_(kBothKernels);
  reply.ratio =
      bench::time_pair(inputs, pair, job.rule, {options_, kernels_.warm_cache}, reply.judgements);
  announce_("");
}

Reply JobExecutor::perform(const Job& job) const {
  if (job.task == Task::list_plugins) return {.plugins = plugins_};
  Reply reply;
  verify::CaseInputs inputs;
  try {
    inputs = inputs_of(job, reply);
  } catch (const ArgumentError& error) {
    return {.refusal = error.what()};
  }
  const bool is_timed = job.task == Task::time || job.task == Task::time_pair;
  if (is_timed && !inputs.placement.layouts.empty())
    return {.refusal = "a case with a view cannot be timed"};
  try {
    if (job.task == Task::check) check(job, inputs, reply);
  } catch (const ArgumentError& error) {
    // A test of many calls makes further inputs, and a graph may depend on the kernel's indices.
    if (!is_traced_per_case(*inputs.op)) throw;
    return {.refusal = error.what()};
  }
  if (job.task == Task::save) save(job, inputs, reply);
  if (job.task == Task::explain) explain(job, inputs, reply);
  if (job.task == Task::time) time(job, inputs, reply);
  if (job.task == Task::time_pair) time_pair(job, inputs, reply);
  if (job.task == Task::usual_test) {
    for (const verify::BackendUnderTest& tested : backends_of(job)) {
      reply.judgements.push_back(verify::usual_test(inputs, tested, options_));
    }
  }
  if (job.task == Task::save) return reply;
  for (const auto& [backend, level] : backends_of(job)) {
    if (const auto* framework = verify::as_framework(*backend))
      reply.seen[backend->name()] = framework->seen();
  }
  return reply;
}

void serve_jobs(RunEnvironment environment,
                const std::function<void(Options&, RunEnvironment&)>& load) {
  std::optional<JobExecutor> executor;
  serve([&](const std::string& request, const Announce& announce) {
    const Job job = decode_job(request);
    // The setup is part of the first job, so that the parent sees an error or a crash in it.
    if (!executor) {
      Options options;
      for (const auto& [name, words] : job.setup) {
        for (const std::string& word : words) {
          option_named(name).set(options, word);
        }
      }
      adopt_definitions(options, environment);
      if (load) {
        announce("the function");
        load(options, environment);
        announce("");
      }
      executor.emplace(options, environment.operators, make_registry(options, environment),
                       announce);
    }
    return encode(executor->perform(job));
  });
}

}  // namespace kernelgate::engine
