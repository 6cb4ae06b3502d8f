#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "kernelgate/dtype.h"
#include "kernelgate/shape.h"

namespace kernelgate {

/// Where a tensor's bytes live.
enum class Device : std::uint8_t { host, cuda, xpu };

std::string_view name_of(Device device);

struct TensorType {
  DType dtype = DType::f32;
  Shape shape;

  std::int64_t bytes() const { return shape.elements() * size_of(dtype); }
  bool operator==(const TensorType&) const = default;
};

/// A handle to dense row-major memory, owned or viewed. Copies of a Tensor share that memory.
class Tensor {
 public:
  /// An undefined tensor. Passed as an output, it is allocated with the inferred type and shape.
  Tensor() = default;

  /// Owns new, uninitialised host memory.
  Tensor(DType dtype, const Shape& shape);

  /// Refers to `data`, and keeps `owner`, if there is one, alive. Throws Error if `data` lacks
  /// its element's alignment.
  Tensor(void* data, const TensorType& type, Device device = Device::host,
         std::shared_ptr<void> owner = nullptr);

  /// Views host memory that outlives the tensor. A view of const elements cannot be an output.
  template <class T>
  static Tensor view(T* data, const Shape& shape) {
    Tensor tensor(const_cast<std::remove_const_t<T>*>(data), {dtype_of<T>(), shape});
    tensor.writable_ = !std::is_const_v<T>;
    return tensor;
  }

  bool defined() const { return defined_; }
  bool writable() const { return writable_; }
  Device device() const { return device_; }
  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  std::int64_t elements() const { return type_.shape.elements(); }
  std::int64_t bytes() const { return type_.bytes(); }

  /// The first element's address on the tensor's device. `T` is not checked.
  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }

  /// The elements of a host tensor. Throws Error unless `T` is their type.
  template <class T>
  std::span<T> values() const {
    require_host_access(dtype_of<T>(), !std::is_const_v<T>);
    return {data<T>(), static_cast<std::size_t>(elements())};
  }

 private:
  void require_host_access(DType dtype, bool to_write) const;

  void* data_ = nullptr;
  TensorType type_;
  Device device_ = Device::host;
  bool defined_ = false;
  bool writable_ = true;
  std::shared_ptr<void> owner_;
};

}  // namespace kernelgate
