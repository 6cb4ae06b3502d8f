#include "cli/session.h"

#include "kernelgate/context.h"
#include "kernels/core/text.h"
#include "kernels/xpu/emulator/options.h"
#include "reports/atomic_file.h"
#include "reports/provenance.h"
#include "reports/result_file.h"
#include "reports/terminal.h"
#include "verify/files/tensor_file.h"

namespace kernelgate::cli {
namespace {

std::pair<std::string, std::string> split_assignment(const std::string& text,
                                                     std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
    throw Error(in_quotes(text) + " is not of the form " + std::string(form));
  }
  std::string name = text.substr(0, equals);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return {name, text.substr(equals + 1)};
}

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
  for (const std::string& text : request.inputs) {
    const auto [name, source] = split_assignment(text, "--input NAME=FILE[:TENSOR]");
    // The members of a list come in the order given, as `xs` or as `xs.0`, `xs.1`.
    selection.supplied[name.substr(0, name.find('.'))].push_back(verify::read_tensor(source));
  }
  return selection;
}

}  // namespace

Session::Session(const Request& request, const Registry& registry, const Console& console)
    : request_(request), registry_(registry), console_(console) {
  constexpr std::array kProfiles{verify::Profile::smoke, verify::Profile::quick,
                                 verify::Profile::full};
  constexpr std::array kLevels{verify::Level::strict, verify::Level::standard};
  verify::Profile profile =
      request.command == "bench" ? verify::Profile::full : verify::Profile::quick;
  if (!request.profile.empty()) {
    profile = find_named(kProfiles, "profile", request.profile,
                         [](verify::Profile one) { return name_of(one); });
  }
  results_.profile = name_of(profile);
  if (!request.level.empty()) {
    level_ =
        find_named(kLevels, "level", request.level, [](verify::Level one) { return name_of(one); });
  }
  results_.seed = request.seed;

  const std::vector<std::string> targets = simd_targets();
  results_.machine = {
      reports::cpu_name(),
      request.simd.empty() ? targets.front() : find_named(targets, "SIMD target", request.simd),
      request.threads > 0 ? request.threads : default_context().options().threads};
  if (!request.json.empty()) reports::require_writable(request.json);
  if (verify::holds_tensors(request.json)) {
    throw Error("--json would overwrite the tensors in " + request.json);
  }
  selection_ = make_selection(request, registry);
  selection_.profile = profile;
}

std::vector<verify::Contender> Session::contenders(
    std::span<const std::shared_ptr<const Backend>> fallback) {
  std::vector<std::shared_ptr<const Backend>> backends;
  for (const std::string& name : request_.backends) {
    const auto& backend = registry_.backend(trimmed(name));
    if (const std::string reason = backend->unavailable_reason(); !reason.empty()) {
      throw Error("backend " + backend->name() + " is unavailable: " + reason);
    }
    if (std::ranges::count(backends, backend) == 0) backends.push_back(backend);
  }
  std::vector<verify::Contender> result;
  for (const auto& backend : backends.empty() ? fallback : backends) {
    result.push_back(verify::contender(backend, level_));
    if (!backend->hardware().empty()) results_.machine.gpu = backend->hardware();
    if (backend->traits().device == Device::xpu)
      results_.machine.xpu = xpu::to_string(request_.xpu);
  }
  return result;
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

std::string Session::replay(std::vector<std::string> source,
                            const verify::Contender& contender) const {
  source.insert(source.begin(), {request_.program, "verify"});
  source.insert(source.end(), {"--backend", contender.backend->name(), "--level",
                               std::string(name_of(contender.level))});
  if (request_.seed != 0 && std::ranges::count(source, "--seed") == 0) {
    source.insert(source.end(), {"--seed", std::to_string(request_.seed)});
  }
  if (contender.backend->traits().device == Device::xpu &&
      results_.machine.xpu != xpu::to_string({})) {
    source.insert(source.end(), {"--xpu", results_.machine.xpu});
  }
  if (!request_.simd.empty()) source.insert(source.end(), {"--simd", results_.machine.simd});
  if (request_.threads > 0)
    source.insert(source.end(), {"--threads", std::to_string(request_.threads)});
  return shell_command(source);
}

std::string Session::replay(const verify::Case& description,
                            const verify::Contender& contender) const {
  std::vector<std::string> source{"--case", description.id(), "--seed",
                                  std::to_string(results_.seed)};
  for (const std::string& input : request_.inputs) {
    source.insert(source.end(), {"--input", input});
  }
  return replay(source, contender);
}

ExitStatus Session::conclude() const {
  const auto any = [this](auto test) {
    return std::ranges::any_of(results_.accuracy, [&](const reports::AccuracyResult& result) {
      return test(result.judgement.verdict);
    });
  };
  if (results_.accuracy.empty()) throw Error("nothing was checked: no case fits the request");
  reports::print_verdicts(console_.out, results_);
  if (!request_.json.empty()) reports::write_result_file(results_, request_.json);
  if (any(reports::is_failure)) return kFailed;
  if (any([](reports::Verdict verdict) { return verdict == reports::Verdict::pass; }))
    return kPassed;
  throw Error("nothing was checked: no case passed or failed");
}

reports::Subject subject_of(std::string id, const verify::Problem& problem, std::string backend) {
  const Shape shape = problem.shape();
  return {std::move(id),
          std::string(problem.schema->name),
          std::move(backend),
          std::string(name_of(problem.call().dtype())),
          {shape.extents().begin(), shape.extents().end()}};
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
