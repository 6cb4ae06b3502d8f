// Tensors to and from DLPack. Neither way copies.
#include <nanobind/ndarray.h>

#include "kernelgate/context.h"
#include "kernels/cuda/backend.h"
#include "plugin/dlpack_types.h"
#include "python/core/bindings.h"
#include "verify/execute/strided_view.h"
#include "verify/files/tensor_file.h"

namespace kernelgate::python {
namespace {

using Array = nb::ndarray<nb::ro>;

/// An axis of one element may have any stride, and so may an empty tensor.
bool is_dense(const Array& array) {
  std::int64_t stride = 1;
  for (std::size_t axis = array.ndim(); axis-- > 0;) {
    if (array.shape(axis) != 1 && array.stride(axis) != stride) return array.size() == 0;
    stride *= static_cast<std::int64_t>(array.shape(axis));
  }
  return true;
}

std::vector<std::int64_t> extents_of(const Shape& shape) {
  return {shape.extents().begin(), shape.extents().end()};
}

Device device_of(const Array& array) {
  const int type = array.device_type();
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return Device::host;
  if (type == nb::device::cuda::value) return Device::cuda;
  throw Error("it is on neither the CPU nor a CUDA GPU");
}

/// `source` may be a capsule, which only one cast can take.
Array array_of(nb::handle source, bool to_write) {
  if (nb::ndarray<> writable; to_write && nb::try_cast(source, writable, /*convert=*/false)) {
    return Array(writable);
  }
  Array array;
  if (!nb::try_cast(source, array, /*convert=*/false)) {
    throw Error("DLPack cannot describe its type, byte order or strides");
  }
  if (to_write) throw Error("it is read-only");
  return array;
}

Tensor view_of(nb::handle source, bool to_write, std::string_view bits_of) {
  const Array array = array_of(source, to_write);
  if (!is_dense(array)) throw Error("it is strided; make it contiguous first");
  const nb::dlpack::dtype given = array.dtype();
  const TensorType type{
      bits_of.empty() ? from_dlpack({given.code, given.bits, given.lanes}) : parse_dtype(bits_of),
      Shape(std::span(array.shape_ptr(), array.ndim()))};
  if (reinterpret_cast<std::uintptr_t>(array.data()) % size_of(type.dtype) != 0) {
    throw Error("its elements are misaligned; copy it first");
  }
  return {const_cast<void*>(array.data()), type, device_of(array), std::make_shared<Array>(array)};
}

nb::ndarray<nb::array_api> to_array(const nb::pointer_and_handle<Tensor>& self, bool as_bits) {
  const Tensor& tensor = *self.p;
  const std::span<const std::int64_t> extents = tensor.shape().extents();
  const std::vector<std::size_t> shape(extents.begin(), extents.end());
  const DType bits = size_of(tensor.dtype()) == 1 ? DType::i8 : DType::i16;
  const DLDataType type = to_dlpack(as_bits ? bits : tensor.dtype());
  const bool on_host = tensor.device() == Device::host;
  return {tensor.data(),
          shape.size(),
          shape.data(),
          self.h,
          nullptr,
          {type.code, type.bits, type.lanes},
          on_host ? nb::device::cpu::value : nb::device::cuda::value,
          on_host ? 0 : current_gpu()};
}

Tensor as_bytes(const Tensor& tensor) {
  return {tensor.data(),
          {DType::u8, {tensor.bytes()}},
          tensor.device(),
          std::make_shared<Tensor>(tensor)};
}

/// Copies only the bytes. The caller has already compared the types and shapes.
void copy_bytes(const Tensor& to, const Tensor& from) {
  if (from.data() == to.data() || from.bytes() == 0) return;
  const Device device = from.device() == Device::host ? to.device() : from.device();
  default_context(device).backend().copy(as_bytes(from), as_bytes(to));
}

}  // namespace

void bind_tensors(nb::module_& module) {
  module.def("long_name",
             [](std::string_view dtype) { return detail::row_of(parse_dtype(dtype)).long_name; });
  module.def("short_name", [](std::string_view dtype) { return name_of(parse_dtype(dtype)); });
  module.def("read_tensor",
             [](const nb::bytes& source) { return verify::read_tensor(string_of(source)); });
  nb::class_<Tensor>(module, "Tensor")
      .def_static("view", view_of, nb::arg("source"), nb::arg("to_write"), nb::arg("bits_of") = "")
      .def_prop_ro("dtype", [](const Tensor& self) { return name_of(self.dtype()); })
      .def_prop_ro("shape", [](const Tensor& self) { return extents_of(self.shape()); })
      .def_prop_ro("address",
                   [](const Tensor& self) { return std::bit_cast<std::uintptr_t>(self.data()); })
      .def_prop_ro("on_host", [](const Tensor& self) { return self.device() == Device::host; })
      .def("as_bytes", as_bytes)
      .def("dlpack", to_array, nb::arg("as_bits") = false)
      .def("copy_from", copy_bytes);
  using verify::StridedView;
  nb::class_<StridedView>(module, "StridedView")
      .def_prop_ro("buffer", [](const StridedView& self) { return self.buffer(); })
      .def_prop_ro("shape",
                   [](const StridedView& self) { return extents_of(self.geometry().shape); })
      .def_prop_ro("strides", [](const StridedView& self) { return self.geometry().strides; })
      .def_prop_ro("offset", [](const StridedView& self) { return self.geometry().offset; })
      .def("move_result_to", &StridedView::move_result_to);
}

}  // namespace kernelgate::python
