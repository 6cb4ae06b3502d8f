// The layer between operators and the device, which turns a status into an error.
#pragma once

#include <deque>
#include <span>

#include "kernelgate/call.h"
#include "kernels/emulation/kernel_name.h"
#include "kernels/xpu/emulator/device.h"
#include "kernels/xpu/emulator/local.h"

namespace kernelgate::xpu {

/// Throws Error, naming the device's `call` and the operator if there is one, unless it succeeded.
/// "Not implemented" gives UnsupportedError.
void check(const Status& status, std::string_view call, std::string_view op = {});

/// The names of all the kernels that this program's operators can launch.
std::deque<std::string>& all_kernels();
template <class Kernel>
inline const std::string& kNameOf = all_kernels().emplace_back(emulation::kernel_name<Kernel>());

/// A Tensor holds an address as a pointer, which the host cannot follow.
inline void* as_pointer(Address address) {
  return std::bit_cast<void*>(address);
}

template <class T>
Global<T> global(const Tensor& tensor) {
  return {std::bit_cast<Address>(tensor.data())};
}
/// Null if the call does not have it.
template <class T>
Global<T> input(const Call& call, std::string_view name) {
  return call.has_input(name) ? global<T>(call.input(name)) : Global<T>();
}
template <class T>
Global<T> output(const Call& call, std::string_view name) {
  return call.has_output(name) ? global<T>(call.output(name)) : Global<T>();
}

/// A scalar input that may be on the host, and then travels with the kernel's arguments. An absent
/// one is zero.
template <class T>
struct Either {
  Global<T> on_device = {};
  T on_host = 0;

  static Either of(const Call& call, std::string_view name) {
    const bool is_on_host = call.has_input(name) && call.input(name).device() == Device::host;
    return is_on_host ? Either{.on_host = *call.input(name).data<T>()}
                      : Either{input<T>(call, name)};
  }

  T read(Core& core) const { return on_device ? fetch(core, on_device) : on_host; }
};

/// A bool, of which any non-zero byte is true.
using Flag = Either<std::uint8_t>;

/// One call's way to the device. Its scratch memory lasts as long as it does. An operator takes all
/// of that before it writes an output, so that a lack of workspace changes nothing.
class Driver {
 public:
  Driver(Emulator& device, std::string_view op) : device_(device), op_(op), scratch_(device) {}

  const XpuOptions& options() const { return device_.options(); }

  template <class T>
  Global<T> scratch(std::int64_t count) {
    Global<T> memory;
    check(scratch_.allocate(count * std::int64_t{sizeof(T)}, memory.address), "scratch", op_);
    return memory;
  }

  template <class T>
  void upload(std::span<const T> values, Global<T> to) {
    check(
        device_.copy(Route::to_device, as_pointer(to.address), values.data(), values.size_bytes()),
        "copy", op_);
  }

  template <class T>
  T download(Global<T> from) {
    T value{};
    check(device_.copy(Route::to_host, &value, as_pointer(from.address), sizeof(T)), "copy", op_);
    return value;
  }

  /// A kernel is a struct: its members are the arguments, and its call operator is one core's code.
  template <class Kernel>
  void launch(const Grid& grid, const Kernel& kernel) {
    static_assert(std::is_trivially_copyable_v<Kernel>, "the device gets a copy of the bytes");
    const Status status = device_.launch(kNameOf<Kernel>, {grid, std::cref(kernel)});
    if (!status.ok()) check(status, "launch of " + kNameOf<Kernel>, op_);
  }

 private:
  Emulator& device_;
  std::string_view op_;
  ScratchGuard scratch_;
};

}  // namespace kernelgate::xpu
