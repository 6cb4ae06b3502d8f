#pragma once

#include <string>

#include "kernelgate/backend.h"

namespace kernelgate::verify {

/// Sets every bit, which makes a NaN in each floating-point type.
void poison(const Backend& backend, const Tensor& tensor);
/// For a host tensor.
bool is_poison(const Tensor& tensor, std::int64_t index);

/// Whether `staged`, in the backend's memory, holds the bytes of the host tensor `original`.
bool holds_same(const Backend& backend, const Tensor& staged, const Tensor& original);

/// A tensor cannot have a guard page at both ends, so the gate runs a kernel once with each.
enum class Guard : std::uint8_t {
  none,
  /// On the host it starts at a guard page. On a device it has a band on each side.
  start,
  /// On the host it ends at a guard page. On a device it ends where its allocation does.
  end,
};

/// A tensor, and the bands of known bytes around it.
class GuardedBuffer {
 public:
  struct Layout {
    Guard guard = Guard::none;
    bool on_host = false;
    /// The elements from a cache line to its start. If it is not 0, any other number will do where
    /// a guard page needs that.
    std::int64_t offset = 0;
    bool is_output = false;
  };

  GuardedBuffer(const Backend& backend, std::string label, const TensorType& type,
                const Layout& layout);

  const Tensor& tensor() const { return tensor_; }
  /// Says which band has been written to; empty if neither has.
  std::string damage(const Backend& backend) const;

 private:
  std::string label_;
  Tensor tensor_;
  Tensor before_;
  Tensor after_;
  bool is_output_;
};

}  // namespace kernelgate::verify
