#include "kernelgate/backend.h"

#include <chrono>
#include <cstring>

#include "kernelgate/error.h"
#include "kernels/core/copy.h"
#include "text/text.h"

namespace kernelgate {

const Backend::Entry* Backend::find(const Schema& schema, DType dtype) const {
  for (const Entry& entry : entries_) {
    if (entry.schema == &schema && entry.dtype == dtype) return &entry;
  }
  return nullptr;
}

void Backend::add_kernel(const Schema& schema, DType dtype, Kernel kernel) {
  if (supports(schema, dtype)) {
    throw Error("backend " + name() + " already has " + std::string(schema.name) + " in " +
                std::string(name_of(dtype)));
  }
  entries_.push_back({&schema, dtype, std::move(kernel)});
}

bool Backend::supports(const Schema& schema, DType dtype) const {
  return find(schema, dtype) != nullptr;
}

const Kernel& Backend::kernel(const Schema& schema, DType dtype) const {
  if (const Entry* entry = find(schema, dtype)) return entry->kernel;
  std::vector<std::string_view> supported;
  for (const Entry& entry : entries_) {
    if (entry.schema == &schema) supported.push_back(name_of(entry.dtype));
  }
  throw UnsupportedError(std::string(schema.name) + " has no " + std::string(name_of(dtype)) +
                         " kernel on " + name() + "; supported there: " + listed(supported));
}

Tensor Backend::allocate(const TensorType& type) const {
  return {type.dtype, type.shape};
}

void require_copyable(const Backend& backend, const Tensor& from, const Tensor& to) {
  if (!from.defined() || !to.defined() || !to.writable() || from.type() != to.type()) {
    throw Error("a copy needs two tensors of one type and shape, the second writable");
  }
  for (const Device device : {from.device(), to.device()}) {
    if (device == Device::host || device == backend.traits().device) continue;
    throw Error("backend " + backend.name() + " cannot copy a tensor on " +
                std::string(name_of(device)));
  }
}

void Backend::copy(const Tensor& from, const Tensor& to) const {
  require_copyable(*this, from, to);
  if (from.bytes() > 0) std::memmove(to.data(), from.data(), from.bytes());
}

double Backend::time(Context& context, const std::function<void()>& work) const {
  synchronize(context);
  const auto start = std::chrono::steady_clock::now();
  work();
  synchronize(context);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Costs Backend::costs(const std::function<void()>& /*work*/) const {
  throw Error("backend " + name() + " does not count costs");
}

}  // namespace kernelgate
