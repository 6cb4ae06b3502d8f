// The engine's option table, and the Options that Python fills by the names of its rows.
#include "engine/option_table.h"
#include "python/core/bindings.h"

namespace kernelgate::python {
namespace {

using engine::Options;
using engine::OptionSpec;

std::vector<nb::bytes> each_as_bytes(const std::vector<std::string>& words) {
  std::vector<nb::bytes> encoded;
  std::ranges::transform(words, std::back_inserter(encoded), bytes_of);
  return encoded;
}

}  // namespace

void bind_options(nb::module_& module) {
  nb::enum_<verify::Layouts>(module, "Layouts")
      .value("dense_only", verify::Layouts::dense_only)
      .value("forward_strides", verify::Layouts::forward_strides)
      .value("any_strides", verify::Layouts::any_strides);
  nb::enum_<engine::Command>(module, "Command")
      .value("verify", engine::kPythonVerify)
      .value("bench", engine::kPythonBench)
      .value("compare", engine::kPythonCompare)
      .value("model", engine::kPythonModel)
      .value("audit", engine::kAudit)
      .value("problem", engine::kProblem)
      .value("peers", engine::kPeers)
      .value("pytest", engine::kPytest)
      .value("replay", engine::kReplay);
  nb::class_<OptionSpec>(module, "OptionSpec")
      .def_ro("name", &OptionSpec::name)
      .def_ro("help", &OptionSpec::help)
      .def_ro("is_positional", &OptionSpec::is_positional)
      .def_prop_ro("flag", &OptionSpec::flag)
      .def_prop_ro("may_repeat", [](const OptionSpec& self) { return self.member.may_repeat; })
      .def_prop_ro("value_name", [](const OptionSpec& self) { return self.member.form.value_name; })
      .def_prop_ro("python_type",
                   [](const OptionSpec& self) { return self.member.form.python_type; });
  module.def("options_of", engine::options_of, nb::rv_policy::reference);
  module.def("option_named", engine::option_named, nb::rv_policy::reference);
  module.def("default_options", engine::default_options);
  nb::class_<Options>(module, "Options")
      .def_rw("dtypes_are_named", &Options::dtypes_are_named)
      .def_rw("layouts", &Options::layouts)
      .def_ro("budget", &Options::budget)
      .def("set", [](Options& self, const OptionSpec& spec,
                     const nb::bytes& word) { spec.set(self, string_of(word)); })
      .def("words", [](const Options& self,
                       const OptionSpec& spec) { return each_as_bytes(spec.member.words(self)); })
      .def("replay_arguments", [](const Options& self, engine::Command command) {
        return each_as_bytes(replay_arguments(self, command));
      });
}

}  // namespace kernelgate::python
