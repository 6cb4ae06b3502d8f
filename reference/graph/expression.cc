#include "reference/graph/expression.h"

#include "text/text.h"

namespace kernelgate::reference {
namespace {

constexpr std::array<std::pair<std::string_view, Extended (*)(Extended, Extended)>, 12> kOperators{{
    {"+", [](Extended a, Extended b) { return a + b; }},
    {"-", [](Extended a, Extended b) { return a - b; }},
    {"*", [](Extended a, Extended b) { return a * b; }},
    {"/", [](Extended a, Extended b) { return a / b; }},
    {"^", [](Extended a, Extended b) { return std::pow(a, b); }},
    {"//", [](Extended a, Extended b) { return std::floor(a / b); }},
    {"%", [](Extended a, Extended b) { return a - b * std::floor(a / b); }},
    {"min", [](Extended a, Extended b) { return std::min(a, b); }},
    {"max", [](Extended a, Extended b) { return std::max(a, b); }},
    {"==", [](Extended a, Extended b) -> Extended { return a == b ? 1 : 0; }},
    {"<", [](Extended a, Extended b) -> Extended { return a < b ? 1 : 0; }},
    {"<=", [](Extended a, Extended b) -> Extended { return a <= b ? 1 : 0; }},
}};

/// An integer keeps all of its 64 bits, and anything else is the nearest double.
std::optional<Extended> parse_literal(std::string_view word) {
  if (const auto integer = parse_number<std::int64_t>(word)) return *integer;
  return parse_number<double>(word);
}

}  // namespace

Expression::Expression(std::string text) : text_(std::move(text)) {
  int depth = 0;
  for (const std::string_view word : split(text_, " ")) {
    Token& token = tokens_.emplace_back(Token{std::string(word)});
    for (const auto& [name, apply] : kOperators) {
      if (name == word) token.apply = apply;
    }
    const std::optional<Extended> literal = parse_literal(word);
    token.number = literal.value_or(0);
    token.is_name = token.apply == nullptr && !literal;
    depth += token.apply != nullptr ? -1 : 1;
    if (depth < 1) break;
  }
  if (depth != 1 || text_.empty()) throw Error(in_quotes(text_) + " is not a postfix expression");
}

std::string Expression::infix() const {
  std::vector<std::string> stack;
  for (const Token& token : tokens_) {
    if (token.apply == nullptr) {
      stack.push_back(token.word);
      continue;
    }
    const std::string right = stack.back();
    stack.pop_back();
    stack.back().append(token.word).append(right);
    if (&token != &tokens_.back()) stack.back().insert(0, 1, '(').push_back(')');
  }
  return stack.back();
}

std::set<std::string> Expression::names() const {
  std::set<std::string> found;
  for (const Token& token : tokens_) {
    if (token.is_name) found.insert(token.word);
  }
  return found;
}

Extended Expression::value(const Sizes& sizes) const {
  std::vector<Extended> stack;
  for (const Token& token : tokens_) {
    if (token.apply != nullptr) {
      const Extended right = stack.back();
      stack.pop_back();
      stack.back() = token.apply(stack.back(), right);
    } else if (!token.is_name) {
      stack.push_back(token.number);
    } else if (const auto size = sizes.find(token.word); size != sizes.end()) {
      stack.push_back(size->second);
    } else {
      throw Error("there is no dimension " + in_quotes(token.word));
    }
  }
  return stack.back();
}

std::int64_t Expression::whole(const Sizes& sizes) const {
  const Extended number = value(sizes);
  if (std::abs(number) <= 0x1p56 && std::trunc(number) == number) {
    return static_cast<std::int64_t>(number);
  }
  throw Error(infix() + " is " + shortest(static_cast<double>(number)) + ", which is no size");
}

}  // namespace kernelgate::reference
