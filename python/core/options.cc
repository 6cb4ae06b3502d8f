// engine::Options, set from the names and spellings that Python's users give.
#include "engine/options.h"

#include "engine/replay.h"
#include "python/core/bindings.h"
#include "text/text.h"

namespace kernelgate::python {
namespace {

using engine::Options;
using Texts = std::vector<std::string>;

/// Each may itself be a list with commas.
Texts each_name(const Texts& lists) {
  Texts names;
  for (const std::string& list : lists) {
    for (const std::string_view name : split(list, ",")) {
      if (!name.empty() || list.empty()) names.emplace_back(trimmed(name));
    }
  }
  return names;
}

template <class Item, class Convert>
auto converted(const std::vector<Item>& items, const Convert& convert) {
  std::vector<std::invoke_result_t<Convert, const Item&>> result(items.size());
  std::ranges::transform(items, result.begin(), convert);
  return result;
}

using Paths = std::vector<nb::bytes>;

void select_cases(Options& self, const Texts& operators, const Texts& dtypes, const Texts& shapes,
                  const Texts& case_ids, const Paths& case_files, const Texts& attributes,
                  const Paths& inputs, std::string_view profile, std::string_view shard) {
  self.operators = each_name(operators);
  self.dtypes = converted(each_name(dtypes), parse_dtype);
  self.shapes = converted(shapes, parse_shape);
  self.case_ids = case_ids;
  self.case_files = converted(case_files, string_of);
  for (const std::string& text : attributes) {
    set_attribute(self, text);
  }
  self.kernels.inputs = converted(converted(inputs, string_of), engine::parse_input);
  self.profile = engine::parse_profile(profile);
  self.shard = engine::parse_shard(shard);
}

void select_kernels(Options& self, const Texts& backends, const Texts& peers, const Paths& plugins,
                    std::optional<std::string_view> level, std::string_view seed,
                    const std::string& simd, const Texts& xpu, std::optional<std::string> threads,
                    bool warm_cache) {
  self.backends = each_name(backends);
  self.peers = each_name(peers);
  self.kernels.plugins = converted(plugins, string_of);
  if (level) self.level = engine::parse_level(*level);
  self.kernels.seed = engine::parse_seed(seed);
  self.kernels.simd = simd;
  for (const std::string& text : each_name(xpu)) {
    engine::set_xpu_option(self.kernels.xpu, text);
  }
  if (threads) self.kernels.threads = engine::parse_threads(*threads);
  self.kernels.warm_cache = warm_cache;
}

void name_files(Options& self, const nb::bytes& baseline, const nb::bytes& failures_folder,
                const nb::bytes& result_file) {
  self.baseline = string_of(baseline);
  self.failures_folder = string_of(failures_folder);
  self.result_file = string_of(result_file);
}

}  // namespace

void bind_options(nb::module_& module) {
  using namespace nb::literals;
  nb::enum_<verify::Layouts>(module, "Layouts")
      .value("dense_only", verify::Layouts::dense_only)
      .value("forward_strides", verify::Layouts::forward_strides)
      .value("any_strides", verify::Layouts::any_strides);
  nb::class_<Options>(module, "Options")
      .def(nb::init())
      .def("select_cases", select_cases, "operators"_a, "dtypes"_a, "shapes"_a, "case_ids"_a,
           "case_files"_a, "attributes"_a, "inputs"_a, "profile"_a, "shard"_a)
      .def("select_kernels", select_kernels, "backends"_a, "peers"_a, "plugins"_a, "level"_a.none(),
           "seed"_a, "simd"_a, "xpu"_a, "threads"_a.none(), "warm_cache"_a)
      .def("name_files", name_files, "baseline"_a, "failures_folder"_a, "result_file"_a)
      .def_rw("dtypes_are_named", &Options::dtypes_are_named)
      .def_rw("layouts", &Options::layouts)
      .def_rw("budget", &Options::budget)
      .def_rw("timeout", &Options::timeout)
      .def("set_effect",
           [](Options& self, std::string_view text) { self.effect = engine::parse_effect(text); })
      .def("leave_unchecked",
           [](Options& self, const Texts& lists) { self.kernels.unchecked = each_name(lists); })
      .def_ro("backends", &Options::backends)
      .def_ro("case_ids", &Options::case_ids)
      .def_prop_ro("case_files",
                   [](const Options& self) { return converted(self.case_files, bytes_of); })
      .def_prop_ro("level",
                   [](const Options& self) { return self.level ? name_of(*self.level) : ""; })
      .def_prop_ro("seed", [](const Options& self) { return self.kernels.seed; })
      .def("verify_arguments",
           [](const Options& self) { return converted(verify_arguments(self), bytes_of); });
}

}  // namespace kernelgate::python
