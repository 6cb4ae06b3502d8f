#include "verify/model/operator.h"

#include "text/text.h"

namespace kernelgate::verify {

void Operators::add(Operator op) {
  for (const auto& known : all_) {
    if (same_name(known->name(), op.name())) {
      throw Error("there is already an operator " + in_quotes(op.name()));
    }
  }
  all_.push_back(std::make_shared<const Operator>(std::move(op)));
}

void Operators::put(Operator op) {
  std::erase_if(all_, [&op](const auto& known) { return same_name(known->name(), op.name()); });
  add(std::move(op));
}

const Operator& Operators::named(std::string_view name) const {
  try {
    return *find_named(all_, "operator", name, &Operator::name);
  } catch (const Error& error) {
    throw Error(
        error.what() +
        std::string(
            ". Any other needs its definition: --operator FILE, or kernelgate.define in Python"));
  }
}

}  // namespace kernelgate::verify
