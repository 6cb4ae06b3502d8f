// One call on a user's tensors, to run on our kernels or to save.
#include "kernelgate/context.h"
#include "kernels/core/validator.h"
#include "python/core/bindings.h"
#include "verify/files/case_file.h"

namespace kernelgate::python {
namespace {

using verify::CaseInputs;
using verify::Tensors;

struct NewOutput {
  std::string_view dtype;
  std::vector<std::int64_t> shape;
  bool on_host;
};

CaseInputs make_case_inputs(const verify::Operator& op, Tensors tensors,
                            const std::map<std::string, std::string>& attributes) {
  CaseInputs inputs{&op, std::move(tensors)};
  for (const auto& [name, text] : attributes) {
    inputs.attributes[name] = op.schema->parse_attribute(name, text);
  }
  inputs.call().check_inputs();
  return inputs;
}

/// One for each tensor of the output; none if this call does not make it.
std::vector<NewOutput> infer(const CaseInputs& inputs, const OutputSpec& spec) {
  const Call call = inputs.call();
  const Validator validator(call);
  const std::span<const Tensor> replaced =
      spec.replaces.empty() ? std::span<const Tensor>() : call.inputs(spec.replaces);
  std::vector<NewOutput> list;
  for (std::size_t member = 0; member < std::max<std::size_t>(replaced.size(), 1); ++member) {
    const auto type = validator.output_type(inputs.schema().output_index(spec.name), member);
    if (!type) continue;
    const std::span<const std::int64_t> extents = type->shape.extents();
    list.push_back({name_of(type->dtype),
                    {extents.begin(), extents.end()},
                    !replaced.empty() && replaced[member].device() == Device::host});
  }
  return list;
}

/// Contexts are kept, because a stream may still be using one's scratch memory after a call.
Context& context_on(int gpu, std::uintptr_t stream) {
  thread_local std::map<std::pair<int, std::uintptr_t>, Context> contexts;
  if (const auto known = contexts.find({gpu, stream}); known != contexts.end())
    return known->second;
  const ContextOptions options{.stream = std::bit_cast<void*>(stream)};
  return contexts.try_emplace({gpu, stream}, make_cuda_backend(gpu), options).first->second;
}

/// 0 takes OpenMP's default.
Context& context_with(int threads) {
  thread_local std::map<int, Context> contexts;
  if (const auto known = contexts.find(threads); known != contexts.end()) return known->second;
  return contexts.try_emplace(threads, make_cpu_backend(), ContextOptions{.threads = threads})
      .first->second;
}

void run_on(const CaseInputs& inputs, Tensors outputs, int threads,
            std::optional<std::pair<int, std::uintptr_t>> stream) {
  const nb::gil_scoped_release others_may_run;
  Context& context = stream ? context_on(stream->first, stream->second) : context_with(threads);
  context.run(inputs.call(outputs));
}

void save(const CaseInputs& inputs, Tensors outputs, const nb::bytes& path) {
  verify::write_case_file({inputs, std::move(outputs)}, string_of(path));
}

}  // namespace

void bind_case_inputs(nb::module_& module) {
  nb::class_<NewOutput>(module, "NewOutput")
      .def_ro("dtype", &NewOutput::dtype)
      .def_ro("shape", &NewOutput::shape)
      .def_ro("on_host", &NewOutput::on_host);
  nb::class_<CaseInputs>(module, "CaseInputs")
      .def_static("of", make_case_inputs)
      .def("infer", infer)
      .def("run", run_on, nb::arg("outputs"), nb::arg("threads"), nb::arg("stream").none())
      .def("save", save);
}

}  // namespace kernelgate::python
