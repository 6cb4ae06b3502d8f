#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reference/numbers/formats.h"

namespace kernelgate::reference {

/// The size of each named dimension in one call.
using Sizes = std::map<std::string, std::int64_t, std::less<>>;

/// A number that may depend on the sizes. It is written in postfix: `2 D *`. The operators are
/// + - * / ^, // and % as Python has them, min, max, and == < <=, which give 0 or 1.
class Expression {
 public:
  /// Throws Error unless the text is one whole expression.
  Expression(std::string text = "0");
  Expression(const char* text) : Expression(std::string(text)) {}

  const std::string& text() const { return text_; }
  /// For people: `2*D`.
  std::string infix() const;
  std::set<std::string> names() const;

  /// Throws Error if a name has no size.
  Extended value(const Sizes& sizes) const;
  /// The same, for one that must be a whole number.
  std::int64_t whole(const Sizes& sizes) const;

 private:
  struct Token {
    std::string word;
    Extended (*apply)(Extended, Extended) = nullptr;
    bool is_name = false;
    Extended number = 0;
  };

  std::string text_;
  std::vector<Token> tokens_;
};

}  // namespace kernelgate::reference
