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

const Operator& Operators::named(std::string_view name) const {
  return *find_named(all_, "operator", name, &Operator::name);
}

}  // namespace kernelgate::verify
