#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace kernelgate {

/// The base of everything that kernelgate throws for a bad request.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument breaks its operator's contract. Nothing has been written.
class ArgumentError : public Error {
 public:
  ArgumentError(std::string_view op, std::string_view argument, std::string_view problem)
      : Error(std::string(op) + ": " + std::string(argument) + " " + std::string(problem)),
        argument_(argument) {}

  /// The argument's name; a member of a list reads `xs.2`.
  const std::string& argument() const { return argument_; }

 private:
  std::string argument_;
};

/// The backend has no kernel for this operator and type. The message lists those that it has.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

}  // namespace kernelgate
