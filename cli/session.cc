#include "cli/session.h"

#include "bench/throughput.h"
#include "cli/libraries.h"
#include "kernelgate/context.h"
#include "kernels/core/text.h"
#include "kernels/xpu/emulator/options.h"
#include "reports/atomic_file.h"
#include "reports/provenance.h"
#include "reports/result_file.h"
#include "reports/standing.h"
#include "reports/summary.h"
#include "reports/terminal.h"
#include "verify/files/tensor_file.h"
#include "verify/workers/interruption.h"

namespace kernelgate::cli {
namespace {

verify::Selection make_selection(const Request& request, const Registry& registry) {
  verify::Selection selection;
  for (const std::string& name : request.operators) {
    selection.operators.push_back(&registry.schema(trimmed(name)));
  }
  for (const std::string& name : request.dtypes) {
    selection.dtypes.push_back(parse_dtype(trimmed(name)));
  }
  for (const std::string& text : request.shapes) {
    const Shape shape = parse_shape(text);
    if (std::ranges::count(selection.shapes, shape) == 0) selection.shapes.push_back(shape);
  }
  for (const std::string& text : request.attributes) {
    const auto [name, value] = split_assignment(text, "--attr NAME=VALUE");
    selection.attributes[name] = trimmed(value);
  }
  selection.supplied = read_inputs(request);
  return selection;
}

void require_harmless_outputs(const Request& request) {
  namespace fs = std::filesystem;
  std::vector<std::string> others = request.files;
  others.insert(others.end(), request.plugins.begin(), request.plugins.end());
  others.push_back(request.baseline);
  for (const auto& [flag, path] :
       {std::pair("--json", request.json), {"--benchmark-out", request.benchmark_out}}) {
    if (path.empty()) continue;
    require_free_for_results(flag, path);
    for (const std::string& other : others) {
      if (other.empty() || fs::is_other(path) || fs::is_other(other)) continue;
      if (fs::weakly_canonical(fs::absolute(other)) != fs::weakly_canonical(fs::absolute(path)))
        continue;
      throw Error(flag + (" would overwrite " + other + ", which this command also uses"));
    }
    others.push_back(path);
  }
}

reports::Subject describe(std::string id, const Schema& schema, DType dtype, const Shape& shape) {
  return {.id = std::move(id),
          .op = std::string(schema.name),
          .dtype = std::string(name_of(dtype)),
          .shape = {shape.extents().begin(), shape.extents().end()}};
}

}  // namespace

Session::Session(const Request& request, const Console& console, const Means& means)
    : request_(request),
      means_(means),
      registry_(means.make_registry(request)),
      console_(console),
      dispatcher_(request, means.worker, registry_, console.errors) {
  constexpr std::array kProfiles{verify::Profile::smoke, verify::Profile::quick,
                                 verify::Profile::full, verify::Profile::huge};
  constexpr std::array kLevels{verify::Level::strict, verify::Level::standard};
  const verify::Profile profile = find_named(kProfiles, "profile", request.profile,
                                             [](verify::Profile one) { return name_of(one); });
  results_.origin().profile = name_of(profile);
  if (!request.level.empty()) {
    level_ =
        find_named(kLevels, "level", request.level, [](verify::Level one) { return name_of(one); });
  }
  results_.origin().seed = request.seed;

  const std::vector<std::string> targets = simd_targets();
  results_.origin().machine = {
      reports::cpu_name(),
      request.simd.empty() ? targets.front() : find_named(targets, "SIMD target", request.simd),
      request.threads > 0 ? request.threads : default_context().options().threads};
  results_.origin().build = reports::this_build();
  results_.shard = request.shard;
  require_harmless_outputs(request);
  require_compatible(request.plugins);
  selection_ = make_selection(request, registry_);
  selection_.profile = profile;
}

std::vector<verify::Contender> Session::contenders(
    std::span<const std::shared_ptr<const Backend>> fallback) {
  std::vector<std::shared_ptr<const Backend>> backends;
  std::vector<std::string> names = request_.backends;
  const auto names_plugin = [this](const std::string& name) {
    return is_plugin(*registry_.backend(trimmed(name)));
  };
  // `list` shows a plug-in beside the rest, available or not.
  const bool shows_all = request_.command == "list" && names.empty();
  if (!shows_all && std::ranges::none_of(names, names_plugin)) {
    const auto is_subject = [this](const std::string& plugin) {
      return std::ranges::none_of(request_.peers, [&](const std::string& peer) {
        return registry_.backend(trimmed(peer))->name() == plugin;
      });
    };
    std::ranges::copy_if(dispatcher_.plugins(), std::back_inserter(names), is_subject);
  }
  for (const std::string& name : names) {
    const auto& backend = registry_.backend(trimmed(name));
    if (const std::string reason = backend->unavailable_reason(); !reason.empty()) {
      throw Error("backend " + backend->name() + " is unavailable: " + reason);
    }
    if (std::ranges::count(backends, backend) == 0) backends.push_back(backend);
  }
  std::vector<verify::Contender> result;
  for (const auto& backend : backends.empty() ? fallback : backends) {
    result.push_back(verify::contender(backend, level_));
    if (!backend->hardware().empty()) results_.origin().machine.gpu = backend->hardware();
    if (backend->traits().device == Device::xpu)
      results_.origin().machine.xpu = xpu::to_string(request_.xpu);
  }
  return result;
}

bool Session::is_plugin(const Backend& backend) const {
  return std::ranges::count(dispatcher_.plugins(), backend.name()) != 0;
}

verify::Selection Session::selection_for(std::span<const verify::Contender> contenders) const {
  verify::Selection narrowed = selection_;
  if (!narrowed.operators.empty()) return narrowed;
  narrowed.offered = [offering = std::vector(contenders.begin(), contenders.end())](
                         const Schema& schema, DType dtype) {
    return any_supports(offering, schema, dtype);
  };
  return narrowed;
}

bool Session::wants(const Schema& schema, DType dtype, std::string_view source) const {
  const auto admits = [](const auto& list, auto item) {
    return list.empty() || std::ranges::count(list, item) != 0;
  };
  if (admits(selection_.operators, &schema) && admits(selection_.dtypes, dtype)) return true;
  console_.errors << "left out by --op or --dtype: " << source << ", " << schema.name << " in "
                  << name_of(dtype) << '\n';
  return false;
}

std::vector<verify::Case> Session::named_cases() const {
  std::vector<verify::Case> cases;
  for (const std::string& id : request_.cases) {
    verify::Case one = verify::parse_case(registry_, id);
    if (wants(*one.schema, one.dtype, id)) cases.push_back(std::move(one));
  }
  return cases;
}

std::vector<verify::Case> Session::timed_cases(std::span<const verify::Contender> contenders,
                                               Fidelity fidelity) const {
  if (selection_.profile == verify::Profile::huge) {
    throw Error("--profile huge is for verify; to time a large tensor, give its --shape");
  }
  return request_.cases.empty()
             ? bench::select_timed_cases(registry_, selection_for(contenders), fidelity)
             : named_cases();
}

std::string Session::replay(const std::string& id, const verify::Contender& contender) const {
  std::vector<std::string> source;
  const bool is_file = id.starts_with(reports::kFilePrefix);
  if (!is_file) source.emplace_back("--case");
  source.push_back(id.substr(is_file ? reports::kFilePrefix.size() : 0));
  if (!is_file || request_.seed != 0) {
    source.insert(source.end(), {"--seed", std::to_string(request_.seed)});
  }
  for (const std::string& input : request_.inputs) {
    source.insert(source.end(), {"--input", input});
  }
  // A plug-in's name can depend on those before it, so all are loaded.
  for (const std::string& path : request_.plugins) {
    if (is_plugin(*contender.backend)) source.insert(source.end(), {"--plugin", path});
  }
  source.insert(source.end(), {"--backend", contender.backend->name(), "--level",
                               std::string(name_of(contender.level))});
  if (request_.timeout > 0) source.insert(source.end(), {"--timeout", shortest(request_.timeout)});
  if (contender.backend->traits().device == Device::xpu &&
      results_.origin().machine.xpu != xpu::to_string({})) {
    source.insert(source.end(), {"--xpu", results_.origin().machine.xpu});
  }
  if (!request_.simd.empty())
    source.insert(source.end(), {"--simd", results_.origin().machine.simd});
  if (request_.threads > 0)
    source.insert(source.end(), {"--threads", std::to_string(request_.threads)});
  if (means_.spell_replay) return means_.spell_replay(source);
  source.insert(source.begin(), {request_.words.front(), "verify"});
  return shell_command(source);
}

reports::AccuracyResult Session::result_of(reports::Subject subject,
                                           const verify::Contender& contender,
                                           reports::Judgement judgement) const {
  subject.backend = contender.backend->name();
  std::string command = replay(subject.id, contender);
  return {std::move(subject), std::string(name_of(contender.level)), std::move(judgement),
          std::move(command)};
}

void Session::pass_over(const std::string& refusal) const {
  if (!request_.operators.empty() || !request_.cases.empty()) throw Error(refusal);
  console_.errors << "not timed: " << refusal << '\n';
}

ExitStatus Session::conclude() {
  // A shard with no case still writes its file, which the merge needs.
  if (results_.accuracy.empty() && results_.complete && results_.shard.count == 1 &&
      results_.changes.empty() && results_.comparisons.empty()) {
    throw Error("nothing was checked: no case fits the request");
  }
  if (results_.failures.empty()) results_.failures = group_failures(results_.accuracy);
  reports::print_verdicts(console_.out, results_);
  if (!request_.json.empty()) reports::write_atomically(request_.json, result_json(results_));
  if (!results_.complete && verify::is_interrupted()) return kInterrupted;
  return status_of(results_);
}

void require_free_for_results(const std::string& writer, const std::string& path) {
  reports::require_writable(path);
  if (verify::holds_tensors(path)) throw Error(writer + " would overwrite the tensors in " + path);
}

ExitStatus status_of(const reports::Results& results) {
  const reports::Standing standing = standing_of(results);
  if (standing == reports::Standing::incomplete) {
    throw Error("nothing failed, but an interrupted run is no pass");
  }
  if (standing == reports::Standing::nothing_checked) {
    throw Error(std::string("nothing was checked: no case passed or failed") +
                (results.origins.size() > 1 ? " in one of the runs" : ""));
  }
  return standing == reports::Standing::passed ? kPassed : kFailed;
}

reports::Subject subject_of(const verify::Case& description) {
  return describe(description.id(), *description.schema, description.dtype, description.shape);
}

reports::Subject subject_of(const std::string& path, const verify::Problem& problem) {
  return describe(std::string(reports::kFilePrefix) + path, *problem.schema, problem.call().dtype(),
                  problem.shape());
}

bool any_supports(std::span<const verify::Contender> contenders, const Schema& schema,
                  DType dtype) {
  return std::ranges::any_of(contenders, [&](const verify::Contender& contender) {
    return contender.backend->supports(schema, dtype);
  });
}

std::vector<Entrant> entrants_of(std::span<const verify::Contender> contenders) {
  std::vector<Entrant> entrants;
  for (const auto& [backend, level] : contenders) {
    entrants.push_back({backend->name(), level});
  }
  return entrants;
}

std::string shell_command(const std::vector<std::string>& words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-+=.,/:@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && std::ranges::all_of(word, is_plain)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char c : word) {
      line += c == '\'' ? std::string("'\\''") : std::string(1, c);
    }
    line += '\'';
  }
  return line;
}

}  // namespace kernelgate::cli
