#pragma once

#include <cstdint>
#include <type_traits>

#include "kernelgate/call.h"
#include "kernels/cuda/platform.cuh"

namespace KERNELGATE_CUDA {

/// An address in global or shared memory. On a GPU it is a bare pointer. It has no operator*, so
/// the simulator sees every access.
template <class T>
class Pointer {
 public:
  using Value = std::remove_const_t<T>;

  Pointer() = default;
  constexpr explicit Pointer(T* address) : address_(address) {}
  explicit Pointer(const Tensor& tensor) : address_(tensor.data<T>()) {}
  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  constexpr Pointer(Pointer<Mutable> other) : address_(other.address()) {}

  constexpr explicit operator bool() const { return address_ != nullptr; }
  constexpr Pointer operator+(std::int64_t offset) const { return Pointer(address_ + offset); }
  constexpr T* address() const { return address_; }

  template <class Other>
  __host__ __device__ Pointer<Other> as() const {
    return Pointer<Other>(reinterpret_cast<Other*>(address_));
  }

  __device__ Value read(std::int64_t index = 0) const { return read_memory(address_ + index); }
  __device__ void write(std::int64_t index, const Value& value) const {
    write_memory(address_ + index, value);
  }

 private:
  T* address_ = nullptr;
};

/// Null if the call does not have it.
template <class T>
Pointer<const T> input(const Call& call, std::string_view name) {
  return call.has_input(name) ? Pointer<const T>(call.input(name)) : Pointer<const T>();
}
template <class T>
Pointer<T> output(const Call& call, std::string_view name) {
  return call.has_output(name) ? Pointer<T>(call.output(name)) : Pointer<T>();
}

/// Uninitialised elements in the context's workspace, until the next request.
template <class T>
Pointer<T> scratch(Stream& stream, std::int64_t count) {
  return Pointer<T>(static_cast<T*>(stream.workspace(count * std::int64_t{sizeof(T)})));
}

/// The block's shared memory, from a byte offset on.
template <class T>
__device__ Pointer<T> shared_memory(std::int64_t offset = 0) {
  return (Pointer<char>(static_cast<char*>(dynamic_shared_memory())) + offset).as<T>();
}

/// A scalar input that may be on the host, and then travels with the kernel's arguments. An absent
/// one is zero.
template <class T>
struct Either {
  Pointer<const T> on_device;
  T on_host = 0;

  static Either of(const Call& call, std::string_view name) {
    if (!call.has_input(name)) return {};
    const Tensor& tensor = call.input(name);
    if (tensor.device() == Device::host) return {.on_host = *tensor.data<T>()};
    return {.on_device = Pointer<const T>(tensor)};
  }

  __device__ T read() const { return on_device ? on_device.read() : on_host; }
};

/// A bool, of which any non-zero byte is true.
using Flag = Either<std::uint8_t>;

}  // namespace KERNELGATE_CUDA
