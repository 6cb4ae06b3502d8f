#include "kernelgate/registry.h"

#include "kernelgate/error.h"
#include "text/text.h"

namespace kernelgate {

void Registry::add_operator(const Schema& schema) {
  for (const Schema* known : operators_) {
    if (same_name(known->name, schema.name)) {
      throw Error("there is already an operator " + in_quotes(schema.name));
    }
  }
  operators_.push_back(&schema);
}

void Registry::add_backend(std::shared_ptr<const Backend> backend) {
  for (const auto& known : backends_) {
    if (same_name(known->name(), backend->name())) {
      throw Error("there is already a backend " + in_quotes(backend->name()));
    }
  }
  backends_.push_back(std::move(backend));
}

const Schema& Registry::schema(std::string_view op) const {
  return *find_named(operators_, "operator", op, &Schema::name);
}

const std::shared_ptr<const Backend>& Registry::backend(std::string_view name) const {
  return find_named(backends_, "backend", name, &Backend::name);
}

const Kernel& Registry::kernel(std::string_view op, std::string_view backend_name,
                               DType dtype) const {
  const Schema& wanted = schema(op);
  const Backend& chosen = *backend(backend_name);
  if (chosen.supports(wanted, dtype)) return chosen.kernel(wanted, dtype);
  std::vector<std::string> pairs;
  for (const auto& other : backends_) {
    for (const DType other_type : wanted.dtypes) {
      if (!other->supports(wanted, other_type)) continue;
      pairs.push_back(other->name() + "/" + std::string(name_of(other_type)));
    }
  }
  throw UnsupportedError(std::string(wanted.name) + " has no kernel for " + chosen.name() + "/" +
                         std::string(name_of(dtype)) + "; supported: " + listed(pairs));
}

}  // namespace kernelgate
