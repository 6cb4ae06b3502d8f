#include "kernelgate/tensor.h"

#include <sys/mman.h>

#include <new>
#include <string>
#include <utility>

#include "kernelgate/error.h"

namespace kernelgate {
namespace {

std::shared_ptr<void> allocate_host(std::int64_t bytes) {
  constexpr std::int64_t kCacheLine = 64;
  constexpr std::int64_t kHugePage = std::int64_t{2} << 20;
  const bool large = bytes >= 2 * kHugePage;
  const auto alignment = static_cast<std::align_val_t>(large ? kHugePage : kCacheLine);
  void* memory = ::operator new(static_cast<std::size_t>(bytes), alignment);
  // Advice only: huge pages save page faults and TLB misses where the system grants them.
  if (large) madvise(memory, static_cast<std::size_t>(bytes), MADV_HUGEPAGE);
  return {memory, [alignment](void* pointer) { ::operator delete(pointer, alignment); }};
}

}  // namespace

std::string_view name_of(Device device) {
  constexpr std::array<std::string_view, 3> kNames{"host", "cuda", "xpu"};
  return kNames.at(static_cast<std::size_t>(device));
}

Tensor::Tensor(DType dtype, const Shape& shape)
    : type_{dtype, shape}, defined_(true), owner_(allocate_host(type_.bytes())) {
  data_ = owner_.get();
}

Tensor::Tensor(void* data, const TensorType& type, Device device, std::shared_ptr<void> owner)
    : data_(data), type_(type), device_(device), defined_(true), owner_(std::move(owner)) {
  if (data == nullptr && elements() > 0) {
    throw Error("a tensor of shape " + to_string(shape()) + " cannot view a null pointer");
  }
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(dtype()) != 0) {
    throw Error("a tensor of " + std::string(name_of(dtype())) +
                " needs an address that is a multiple of " + std::to_string(size_of(dtype())));
  }
}

void Tensor::require_host_access(DType dtype, bool to_write) const {
  if (!defined_) throw Error("the tensor is undefined");
  if (device_ != Device::host) throw Error("the tensor is on " + std::string(name_of(device_)));
  if (to_write && !writable_) throw Error("the tensor views const elements");
  if (dtype != type_.dtype) {
    throw Error("the tensor holds " + std::string(name_of(type_.dtype)) + ", not " +
                std::string(name_of(dtype)));
  }
}

}  // namespace kernelgate
