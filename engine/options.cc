#include "engine/options.h"

#include "kernels/xpu/emulator/options.h"
#include "reports/model/shards.h"
#include "text/text.h"

namespace kernelgate::engine {
namespace {

/// The name, in lower case, and the value of `NAME=VALUE`.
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

/// A whole number and perhaps a unit. K, KB, Ki and KiB all mean 1024, and so on up.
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

}  // namespace

void require_one_source_of_cases(const Options& options) {
  const bool shapes_the_sweep = !options.shapes.empty() || !options.attributes.empty();
  if (!options.case_ids.empty() && shapes_the_sweep) {
    throw Error("--case excludes --shape and --attr, since an id has its own");
  }
  if (!options.case_files.empty() &&
      (shapes_the_sweep || !options.case_ids.empty() || !options.kernels.inputs.empty())) {
    throw Error("a case file excludes --shape, --case, --input and --attr");
  }
}

verify::Profile parse_profile(std::string_view text) {
  using enum verify::Profile;
  constexpr std::array kProfiles{smoke, quick, full, huge};
  return find_named(kProfiles, "profile", text, [](verify::Profile one) { return name_of(one); });
}

verify::Level parse_level(std::string_view text) {
  constexpr std::array kLevels{verify::Level::strict, verify::Level::standard};
  return find_named(kLevels, "level", text, [](verify::Level one) { return name_of(one); });
}

std::uint64_t parse_seed(std::string_view text) {
  if (const auto seed = parse_number<std::uint64_t>(text)) return *seed;
  throw Error("--seed takes a whole number from 0 to 2^64 - 1, not " + in_quotes(text));
}

int parse_threads(std::string_view text) {
  const std::optional<int> threads = parse_number<int>(text);
  if (threads && *threads >= 1 && *threads <= kMostThreads) return *threads;
  throw Error("--threads takes a whole number from 1 to " + std::to_string(kMostThreads) +
              ", not " + in_quotes(text));
}

double parse_effect(std::string_view text) {
  const std::optional<double> percent = parse_number<double>(trimmed(text, " %"));
  if (percent && *percent >= 0.5 && *percent <= 1000) return *percent / 100;
  throw Error("--min-effect takes a percentage from 0.5 to 1000, not " + in_quotes(text));
}

reports::Shard parse_shard(std::string_view text) {
  if (const std::optional<reports::Shard> shard = reports::parse_shard(text)) return *shard;
  throw Error("--shard takes I/N, with I from 1 to N and N up to " +
              std::to_string(reports::kMostShards) + ", not " + in_quotes(text));
}

InputFile parse_input(const std::string& text) {
  auto [name, source] = split_assignment(text, "--input NAME=FILE[:TENSOR]");
  return {std::move(name), std::move(source)};
}

void set_attribute(Options& options, const std::string& text) {
  const auto [name, value] = split_assignment(text, "--attr NAME=VALUE");
  options.attributes[name] = trimmed(value);
}

void set_xpu_option(XpuOptions& options, std::string_view text) {
  const std::vector<std::string_view> parts = split(text, "=");
  if (parts.size() != 2) throw Error("--xpu takes NAME=VALUE, not " + in_quotes(text));
  const xpu::OptionSpec& spec =
      find_named(xpu::kOptionSpecs, "xpu option", trimmed(parts[0]), &xpu::OptionSpec::name);
  const std::optional<std::int64_t> value = parse_size(trimmed(parts[1]));
  if (!value) throw Error("--xpu takes a whole number such as 4 or 64KiB, not " + in_quotes(text));
  options.*spec.member = *value;
}

}  // namespace kernelgate::engine
