#include "verify/sweep/case.h"

#include <fmt/format.h>

#include "text/text.h"

namespace kernelgate::verify {

void add_options(CaseOptions& options, std::string_view text) {
  for (const std::string_view option : split(text, "/")) {
    if (option.empty()) continue;
    const std::size_t equals = std::min(option.find('='), option.size());
    options[std::string(option.substr(0, equals))] =
        option.substr(std::min(equals + 1, option.size()));
  }
}

std::string Case::stem() const {
  return fmt::format("{}/{}/{}/{}", op->name(), name_of(dtype), to_string(shape), data->name);
}

std::string Case::id() const {
  std::string text = stem();
  for (const auto& [name, value] : options) {
    text.append("/").append(name).append(value.empty() ? "" : "=").append(value);
  }
  return text;
}

Case parse_case(const Operators& operators, std::string_view id) {
  const std::vector<std::string_view> fields = split(id, "/");
  if (fields.size() < 4) {
    throw Error(in_quotes(id) + " is not a case id; one reads layer_norm/f32/64x33/normal");
  }
  const Operator& op = operators.named(fields[0]);
  const DType dtype = parse_dtype(fields[1]);
  Case result{&op, dtype, parse_shape(fields[2]), &pattern_named(dtype, fields[3])};
  for (std::size_t field = 4; field < fields.size(); ++field) {
    add_options(result.options, fields[field]);
  }
  return result;
}

}  // namespace kernelgate::verify
