#include "python/core/torch_device.h"

#include "kernels/cuda/backend.h"
#include "verify/execute/interruption.h"

namespace kernelgate::python {
namespace {

/// Gives what `call` does, and turns Python's exceptions into ours.
template <class Call>
auto in_python(const Call& call) {
  try {
    return call();
  } catch (nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) {
      // The run raises it again once it has stopped.
      PyErr_SetInterrupt();
      throw verify::Interrupted();
    }
    const std::string text = nb::str(error.value()).c_str();
    if (error.matches(nb::module_::import_("torch").attr("OutOfMemoryError")))
      throw GpuOccupied(text);
    throw Error(text);
  }
}

nb::object copy_of(const Tensor& tensor) {
  return nb::cast(tensor, nb::rv_policy::copy);
}

}  // namespace

TorchDevice::TorchDevice(nb::object device)
    : ProbingBackend({.name = "torch", .device = Device::cuda}),
      device_(std::move(device)),
      hardware_(nb::cast<std::string>(device_.attr("model"))) {}

Tensor TorchDevice::allocate(const TensorType& type) const {
  const auto block = std::make_shared<nb::object>(
      in_python([&] { return device_.attr("allocate")(type.bytes()); }));
  return {std::bit_cast<void*>(nb::cast<std::uintptr_t>(block->attr("address"))), type,
          Device::cuda, block};
}

void TorchDevice::copy(const Tensor& from, const Tensor& to) const {
  in_python([&] { device_.attr("copy")(copy_of(from), copy_of(to)); });
}

void TorchDevice::synchronize(Context& /*context*/) const {
  in_python([&] { device_.attr("synchronize")(); });
}

double TorchDevice::time(Context& /*context*/, const std::function<void()>& work) const {
  return nb::cast<double>(device_.attr("time")(nb::cpp_function([&work] { work(); })));
}

void TorchDevice::run_probe(verify::Probe probe, const Tensor& memory) const {
  constexpr std::array kNames{"read", "fill", "copy", "update"};
  device_.attr("probe")(kNames[static_cast<std::size_t>(probe)], copy_of(memory));
}

}  // namespace kernelgate::python
