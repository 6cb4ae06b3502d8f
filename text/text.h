// Names and numbers in messages and arguments.
#pragma once

#include <algorithm>
#include <cctype>
#include <charconv>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernelgate/error.h"

namespace kernelgate {

inline bool same_name(std::string_view a, std::string_view b) {
  return a == b || std::ranges::equal(a, b, [](unsigned char left, unsigned char right) {
           return std::tolower(left) == std::tolower(right);
         });
}

inline std::string in_quotes(std::string_view text) {
  return std::string("'").append(text).append("'");
}

inline std::string_view trimmed(std::string_view text, std::string_view padding = " \t\r\n") {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(padding)));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// The pieces of `text` between any of the `separators`, empty ones included.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (;;) {
    const std::size_t end = text.find_first_of(separators);
    pieces.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

/// The names of `items`, joined by commas.
template <class Items, class Name = std::identity>
std::string listed(const Items& items, Name name = {}) {
  std::string text;
  for (const auto& item : items) {
    text.append(text.empty() ? "" : ", ").append(std::invoke(name, item));
  }
  return text.empty() ? "none" : text;
}

/// The item called `wanted`, in any letter case. Otherwise throws Error, listing the choices.
template <class Items, class Name = std::identity>
const auto& find_named(const Items& items, std::string_view what, std::string_view wanted,
                       Name name = {}) {
  for (const auto& item : items) {
    if (same_name(std::invoke(name, item), wanted)) return item;
  }
  throw Error("unknown " + std::string(what) + " " + in_quotes(wanted) + "; choose from " +
              listed(items, name));
}

/// The number that the whole of `text` spells, if `Number` can hold it.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// The shortest text that reads back as `value`.
inline std::string shortest(double value) {
  std::string text(32, '\0');
  text.resize(std::to_chars(text.data(), text.data() + text.size(), value).ptr - text.data());
  return text;
}

}  // namespace kernelgate
