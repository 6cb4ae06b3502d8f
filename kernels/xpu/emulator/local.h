// A core computes only on Local buffers. It knows all other memory as addresses for DMA.
#pragma once

#include <cstring>
#include <type_traits>

#include "kernelgate/float16.h"
#include "kernels/xpu/emulator/core.h"
#include "kernels/xpu/emulator/vector.h"

namespace kernelgate::xpu {

template <class T, Space kSpace>
struct Remote {
  Address address = 0;

  Remote operator+(std::int64_t elements) const { return {address + elements * sizeof(T)}; }
  bool operator==(const Remote&) const = default;
  explicit operator bool() const
    requires(kSpace == Space::global)
  {
    return address != 0;
  }
};

template <class T>
using Global = Remote<T, Space::global>;
/// Its address is an offset into the cluster's shared memory.
template <class T>
using Shared = Remote<T, Space::shared>;

/// A buffer in a core's local memory, for a scope. Every access is checked against its size.
template <class T>
class Local {
 public:
  static_assert(std::is_trivially_copyable_v<T>);

  Local(Core& core, int size) : core_(core), size_(size), data_(core.push_local(bytes_of(size))) {
    if (std::is_same_v<T, double>) core.fail(Code::not_implemented, "a core has no f64");
  }
  Local(const Local&) = delete;
  Local& operator=(const Local&) = delete;
  ~Local() { core_.pop_local(data_); }

  /// DMA, to and from the start of the buffer.
  template <Space kSpace>
  void fill(Remote<T, kSpace> from, int count) {
    core_.dma(Direction::fill, reach(0, count), kSpace, from.address, bytes_of(count));
  }
  template <Space kSpace>
  void drain(Remote<T, kSpace> to, int count) const {
    core_.dma(Direction::drain, reach(0, count), kSpace, to.address, bytes_of(count));
  }

  /// For the scalar unit.
  T get(int index) const {
    std::array<std::uint8_t, sizeof(T)> bytes;
    std::memcpy(bytes.data(), reach(index, 1), sizeof(T));
    return std::bit_cast<T>(bytes);
  }
  void set(int index, const T& value) { std::memcpy(reach(index, 1), &value, sizeof(T)); }

  /// Widens 16-bit data. The lanes that are not in use are zero.
  Vector load(At at) const {
    std::array<T, kLanes> stored{};
    std::memcpy(stored.data(), reach_vector(at), bytes_of(at.count));
    Vector values;
    for (int lane = 0; lane < kLanes; ++lane) {
      values[lane] = widen(stored[lane]);
    }
    return values;
  }

  /// Rounds to nearest even.
  void store(At at, const Vector& values) {
    std::array<T, kLanes> stored;
    for (int lane = 0; lane < kLanes; ++lane) {
      stored[lane] = narrow(values[lane]);
    }
    std::memcpy(reach_vector(at), stored.data(), bytes_of(at.count));
  }

 private:
  static std::int64_t bytes_of(int count) { return count * std::int64_t{sizeof(T)}; }

  static float widen(T value) {
    if constexpr (std::is_same_v<T, float>) {
      return value;
    } else {
      return to_float(value);
    }
  }
  static T narrow(float value) {
    if constexpr (std::is_same_v<T, Float16>) {
      return to_float16(value);
    } else if constexpr (std::is_same_v<T, BFloat16>) {
      return to_bfloat16(value);
    } else {
      return value;
    }
  }

  std::uint8_t* reach(int index, int count) const {
    if (index < 0 || count < 0 || count > size_ - index) {
      core_.fail(Code::runtime_error, "an access is out of the bounds of its local buffer");
    }
    return data_ + bytes_of(index);
  }
  std::uint8_t* reach_vector(At at) const {
    if (at.count > kLanes) core_.fail(Code::runtime_error, "a vector has only 16 lanes");
    return reach(at.index, at.count);
  }

  Core& core_;
  int size_;
  std::uint8_t* data_;
};

/// One value, by DMA through local memory.
template <class T, Space kSpace>
T fetch(Core& core, Remote<T, kSpace> from) {
  Local<T> cell(core, 1);
  cell.fill(from, 1);
  return cell.get(0);
}
template <class T, Space kSpace>
void put(Core& core, Remote<T, kSpace> to, const std::type_identity_t<T>& value) {
  Local<T> cell(core, 1);
  cell.set(0, value);
  cell.drain(to, 1);
}

}  // namespace kernelgate::xpu
