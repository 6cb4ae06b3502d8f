#include "kernelgate/dtype.h"

#include "text/text.h"

namespace kernelgate {

std::string_view name_of(DType dtype) {
  return detail::kTypeRows.at(static_cast<std::size_t>(dtype)).name;
}

DType parse_dtype(std::string_view text) {
  for (const detail::TypeRow& row : detail::kTypeRows) {
    const auto matches = [text](std::string_view name) { return same_name(name, text); };
    if (!text.empty() &&
        (matches(row.long_name) || std::ranges::any_of(split(row.aliases, " "), matches))) {
      return detail::dtype_of(row);
    }
  }
  return detail::dtype_of(find_named(detail::kTypeRows, "type", text, &detail::TypeRow::name));
}

}  // namespace kernelgate
