#include "engine/option_table.h"

#include <fmt/format.h>

#include "kernels/xpu/emulator/options.h"
#include "reports/model/shards.h"
#include "text/text.h"

namespace kernelgate::engine {
namespace {

using Words = std::vector<std::string>;

template <class Value>
std::string word_of(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return std::string(name_of(value));
  } else if constexpr (std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>) {
    return fmt::format("{}", value);
  } else {
    return to_string(value);
  }
}

/// How to read one value from a word, and how to spell it again.
template <class Value>
struct Syntax {
  ValueForm form;
  std::function<std::optional<Value>(std::string_view)> parse;
  std::string (*spell)(const Value&) = word_of<Value>;
};

/// The member may be a Value, an optional one or a vector of them.
template <class Owner, class Member, class Value>
OptionMember member(Member Owner::* pointer, const Syntax<Value>& syntax) {
  constexpr bool kRepeats = std::is_same_v<Member, std::vector<Value>>;
  const auto read = [pointer, syntax](Options& options, std::string_view word) {
    const std::optional<Value> value = syntax.parse(word);
    if (!value) return false;
    if constexpr (kRepeats) {
      (options.*pointer).push_back(*value);
    } else {
      // NOLINTNEXTLINE(bugprone-optional-value-conversion): only some members are optional.
      options.*pointer = *value;
    }
    return true;
  };
  const auto words = [pointer, syntax](const Options& options) {
    Words spelled;
    if constexpr (kRepeats) {
      std::ranges::transform(options.*pointer, std::back_inserter(spelled), syntax.spell);
    } else if (const std::optional<Value> value = options.*pointer) {
      spelled.push_back(syntax.spell(*value));
    }
    return spelled;
  };
  return {syntax.form, kRepeats, std::is_same_v<Owner, KernelOptions>, read, words};
}

/// Splits `NAME=VALUE`, and puts the name in lower case.
std::pair<std::string, std::string> split_assignment(std::string_view text, std::string_view form) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == text.size()) {
    throw Error(in_quotes(text) + " is not of the form " + std::string(form));
  }
  std::string name(text.substr(0, equals));
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return {name, std::string(text.substr(equals + 1))};
}

/// Reads a whole number, which may have a unit. K, KB, Ki and KiB all mean 1024, and so on up.
std::optional<std::int64_t> parse_size(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  std::optional<std::int64_t> size = parse_number<std::int64_t>(text.substr(0, digits));
  const std::string_view unit = trimmed(text.substr(digits));
  if (!size || unit.empty() || same_name(unit, "b")) return size;
  for (const std::string prefix : {"k", "m", "g", "t", "p", "e"}) {
    if (__builtin_mul_overflow(*size, 1024, &*size)) break;
    for (const char* suffix : {"", "b", "i", "ib"}) {
      if (same_name(unit, prefix + suffix)) return size;
    }
  }
  return std::nullopt;
}

std::string parse_text(std::string_view word) {
  return std::string(word);
}

std::optional<int> parse_count(std::string_view word) {
  const std::optional<int> count = parse_number<int>(word);
  return count >= 1 && count <= 1024 ? count : std::nullopt;
}

std::optional<double> parse_seconds(std::string_view word) {
  const std::optional<double> seconds = parse_number<double>(word);
  return seconds > 0 ? seconds : std::nullopt;
}

std::optional<double> parse_percent(std::string_view word) {
  const double percent = parse_number<double>(trimmed(word, " %")).value_or(0);
  return percent >= 0.5 && percent <= 1000 ? std::optional(percent / 100) : std::nullopt;
}

verify::Profile parse_profile(std::string_view word) {
  using enum verify::Profile;
  return find_named(std::array{smoke, quick, full, huge}, "profile", word,
                    word_of<verify::Profile>);
}

verify::Level parse_level(std::string_view word) {
  using enum verify::Level;
  return find_named(std::array{strict, standard}, "level", word, word_of<verify::Level>);
}

InputFile parse_input(std::string_view word) {
  const auto [name, source] = split_assignment(word, "--input NAME=FILE[:TENSOR]");
  return {name, source};
}

Syntax<std::string> text_of(std::string_view value_name, std::string_view python_type = "Path") {
  return {{value_name, python_type}, parse_text};
}

const Syntax<std::string> kNames{{"LIST", "str", {}, true}, parse_text};
const Syntax<DType> kTypes{{"LIST", "object", {}, true}, parse_dtype};
const Syntax<Shape> kShape{{"SHAPE", "int | Iterable[int]"}, parse_shape};
const Syntax<bool> kSwitch{{"", "bool"}, [](auto word) { return same_name(word, "true"); }};
const Syntax<std::uint64_t> kSeed{{"N", "int", "a whole number from 0 to 2^64 - 1"},
                                  parse_number<std::uint64_t>};
const Syntax<int> kCount{{"N", "int", "a whole number from 1 to 1024"}, parse_count};
const Syntax<double> kSeconds{{"SECONDS", "float", "a number of seconds above 0"}, parse_seconds};
const Syntax<double> kPercent{
    {"PERCENT", "float", "a percentage from 0.5 to 1000"},
    parse_percent,
    [](const double& fraction) { return fmt::format("{:g}", 100 * fraction); }};
const std::string kShardRule =
    fmt::format("I/N, with I from 1 to N and N up to {}", reports::kMostShards);
const Syntax<reports::Shard> kShard{{"I/N", "str", kShardRule}, reports::parse_shard};
const Syntax<verify::Profile> kProfile{{"PROFILE", "Literal['smoke', 'quick', 'full', 'huge']"},
                                       parse_profile};
const Syntax<verify::Level> kLevel{{"LEVEL", "Literal['strict', 'standard']"}, parse_level};
const Syntax<InputFile> kInput{
    {"NAME=FILE[:TENSOR]", "str"}, parse_input, [](const InputFile& input) {
      return input.name + "=" + input.source;
    }};

bool read_attribute(Options& options, std::string_view word) {
  const auto [name, value] = split_assignment(word, "--attr NAME=VALUE");
  options.attributes[name] = trimmed(value);
  return true;
}

bool read_xpu_option(Options& options, std::string_view word) {
  const std::vector<std::string_view> parts = split(word, "=");
  if (parts.size() != 2) return false;
  const xpu::OptionSpec& spec =
      find_named(xpu::kOptionSpecs, "xpu option", trimmed(parts[0]), &xpu::OptionSpec::name);
  const std::optional<std::int64_t> value = parse_size(trimmed(parts[1]));
  if (!value) throw Error("--xpu takes a whole number such as 4 or 64KiB, not " + in_quotes(word));
  options.xpu.*spec.member = *value;
  return true;
}

Words attribute_words(const Options& options) {
  Words words;
  for (const auto& [name, value] : options.attributes) {
    words.push_back(fmt::format("{}={}", name, value));
  }
  return words;
}

Words xpu_words(const Options& options) {
  return {xpu::to_string(options.xpu)};
}

const OptionMember kAttributes{{"NAME=VALUE", "str"}, true, false, read_attribute, attribute_words};
const OptionMember kXpu{
    {"NAME=VALUE,...", "str", "NAME=VALUE", true}, true, true, read_xpu_option, xpu_words};

// Groups of commands that share options.
constexpr std::uint32_t kFunctions = kPythonVerify | kPythonBench | kPythonCompare;
constexpr std::uint32_t kSweeps = kVerify | kBench | kCompare | kAudit | kPeers;
constexpr std::uint32_t kBackends = kList | kVerify | kRun | kBench | kAudit | kPeers;
constexpr std::uint32_t kFilters = kSweeps | kList | kCheck | kHistoryShow;
constexpr std::uint32_t kEverySweep = kSweeps | kFunctions | kProblem;
constexpr std::uint32_t kEveryVerify = kVerify | kPythonVerify | kAudit | kProblem;
constexpr std::uint32_t kWorkers = kVerify | kRun | kBench | kCompare;

/// Each row has the name, the commands that take it, the member that it sets, and its help.
const std::vector<OptionSpec> kOptionTable{
    {"files", kVerify | kPythonVerify | kAudit | kReplay,
     member(&Options::case_files, text_of("CASEFILE")), "Use these files' inputs, not the sweep",
     true},
    {"op", kFilters | kSelftest, member(&Options::operators, kNames), "Operators; by default all"},
    {"dtype", kFilters | kFunctions, member(&Options::dtypes, kTypes), "Types, such as f32,bf16"},
    {"shape", kSweeps | kFunctions, member(&Options::shapes, kShape), "A shape, such as 4096x1024"},
    {"profile", kEverySweep | kPytest, member(&Options::profile, kProfile),
     "The sweep's size: smoke, quick, full or huge; by default quick, or full for bench"},
    {"case", kEverySweep | kHistoryShow | kReplay, member(&Options::case_ids, text_of("ID", "str")),
     "Just the case with this id; a history shows it commit by commit"},
    {"seed", kEverySweep | kPythonModel | kSelftest | kPytest | kReplay,
     member(&Options::seed, kSeed),
     "Seed of the generated inputs, and of the order of work on cuda-sim and xpu; by default 0"},
    {"input", kVerify | kAudit | kReplay, member(&Options::inputs, kInput),
     "A tensor from a .npy or safetensors file"},
    {"attr", kVerify | kAudit, kAttributes, "An attribute for every case"},
    {"operator", kWorkers | kList | kCheck | kSelftest | kHistoryShow | kReplay,
     member(&Options::definitions, text_of("FILE")),
     "An operator's definition, saved from Python; then the default for --op"},
    {"plugin", kBackends | kReplay, member(&Options::plugins, text_of("LIBRARY")),
     "A shared library of kernels; then the default is its backend alone"},
    {"backend", kBackends | kHistoryShow | kReplay, member(&Options::backends, kNames),
     "Backends; by default all, or cpu for bench and run. run takes one, or reference"},
    {"peer", kBench | kPeers, member(&Options::peers, kNames),
     "Backends to time beside those, in turn"},
    {"level", kEverySweep | kPythonModel | kCheck | kReplay, member(&Options::level, kLevel),
     "strict or standard; by default the backend's own, or standard for check"},
    {"unchecked", kVerify | kBench | kCompare | kFunctions | kReplay,
     member(&Options::unchecked, kNames),
     "Outputs in which a plug-in keeps something else, such as variance"},
    {"timeout", kWorkers | kFunctions | kProblem | kReplay, member(&Options::timeout, kSeconds),
     "The time that a kernel gets for one case"},
    {"in_process", kWorkers, member(&Options::in_process, kSwitch),
     "Run kernels in this process, for a debugger; excludes --timeout"},
    {"jobs", kVerify | kSelftest, member(&Options::jobs, kCount),
     "Worker processes; by default one for each core, up to 8"},
    {"xpu", kBackends | kReplay, kXpu,
     "The emulated device: " + listed(xpu::kOptionSpecs, &xpu::OptionSpec::name)},
    {"simd", kBackends | kReplay, member(&Options::simd, text_of("TARGET", "str")),
     "The cpu backend's target: avx512, avx2, neon or portable"},
    {"threads", kBackends | kCompare | kPythonBench | kReplay, member(&Options::threads, kCount),
     "Threads for a kernel; by default all cores"},
    {"min_effect", kCompare | kPythonCompare | kReport | kHistoryShow | kReplay,
     member(&Options::effect, kPercent), "The smallest change of time that counts; by default 5"},
    {"warm_cache", kBench | kCompare | kReplay, member(&Options::warm_cache, kSwitch),
     "Do not empty a GPU's L2 before each call"},
    {"shard", kEverySweep, member(&Options::shard, kShard),
     "Just this part of the cases, counted from 1; report merges the parts"},
    {"budget", kEveryVerify | kPytest, member(&Options::budget, kSeconds),
     "Run the most varied cases that fit in this time; by default all"},
    {"exhaustive", kEveryVerify | kCheck | kBench | kPythonModel | kPytest | kReplay,
     member(&Options::exhaustive, kSwitch),
     "Judge every element exactly, even in a case that is large enough to be screened"},
    {"baseline", kEveryVerify | kPythonModel | kPytest, member(&Options::baseline, text_of("FILE")),
     "Fail only where this result file does not"},
    {"failures", kEveryVerify | kPythonModel, member(&Options::failures_folder, text_of("FOLDER")),
     "Save failing cases here; by default kernelgate-failures"},
    {"json", kSweeps | kCheck | kProblem, member(&Options::result_file, text_of("FILE")),
     "Write the results to this file"},
    {"benchmark_out", kBench, member(&Options::google_benchmark_file, text_of("FILE")),
     "Also write Google Benchmark's JSON"},
    // No user gives this one. It is a row so that it reaches the workers.
    {"with_selftests", kNoCommand, member(&Options::with_selftests, kSwitch), ""},
};

Words changed_words(const OptionSpec& spec, const Options& options) {
  // Every result has a replay, so the defaults are spelled only once.
  thread_local std::map<const OptionSpec*, Words> defaults;
  if (!defaults.contains(&spec)) defaults[&spec] = spec.member.words({});
  const Words words = spec.member.words(options);
  return words == defaults[&spec] ? Words() : words;
}

}  // namespace

std::string OptionSpec::flag() const {
  std::string text = "--" + std::string(name);
  std::ranges::replace(text, '_', '-');
  return is_positional ? std::string(member.form.value_name) : text;
}

void OptionSpec::set(Options& options, std::string_view word) const {
  std::vector<std::string_view> values;
  if (member.form.has_commas) values = split(word, ",");
  std::erase(values, "");
  if (values.empty()) values = {word};
  for (const std::string_view value : values) {
    if (member.read(options, member.form.has_commas ? trimmed(value) : value)) continue;
    throw Error(fmt::format("{} takes {}, not {}", flag(), member.form.expected, in_quotes(value)));
  }
}

std::vector<const OptionSpec*> options_of(Command command) {
  std::vector<const OptionSpec*> specs;
  for (const OptionSpec& spec : kOptionTable) {
    if ((spec.commands & command) != 0) specs.push_back(&spec);
  }
  return specs;
}

const OptionSpec& option_named(std::string_view name) {
  return find_named(kOptionTable, "option", name, &OptionSpec::name);
}

Options default_options(Command command) {
  Options options;
  if ((command & (kBench | kPythonBench | kPeers)) != 0) options.profile = verify::Profile::full;
  if ((command & (kVerify | kAudit | kProblem)) != 0)
    options.failures_folder = "kernelgate-failures";
  return options;
}

Words replay_arguments(const Options& options, Command command) {
  Words arguments;
  for (const OptionSpec* spec : options_of(command)) {
    if ((spec->commands & kReplay) == 0) continue;
    // An id fixes a case's inputs only with a seed, so a check's replay shows even the default one.
    const bool is_shown = spec->name == "seed" && !options.case_ids.empty() && command != kCompare;
    for (std::string& word :
         is_shown ? spec->member.words(options) : changed_words(*spec, options)) {
      if (!spec->is_positional) arguments.push_back(spec->flag());
      if (!spec->member.form.value_name.empty()) arguments.push_back(std::move(word));
    }
  }
  return arguments;
}

std::map<std::string, Words> words_for_workers(const Options& options) {
  std::map<std::string, Words> words;
  for (const OptionSpec& spec : kOptionTable) {
    if (spec.member.is_for_workers) words[std::string(spec.name)] = changed_words(spec, options);
  }
  return words;
}

}  // namespace kernelgate::engine
