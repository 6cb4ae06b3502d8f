#include "reference/numbers/formats.h"

#include "reference/numbers/encoding.h"

namespace kernelgate::reference {
namespace {

/// Calls `visit` with a reference to the element, for the types that C++ itself has.
template <class Visit>
auto visit_native(const Tensor& tensor, std::int64_t index, Visit visit) {
  switch (tensor.dtype()) {
    case DType::f32:
      return visit(tensor.data<float>()[index]);
    case DType::f64:
      return visit(tensor.data<double>()[index]);
    case DType::i8:
      return visit(tensor.data<std::int8_t>()[index]);
    case DType::i16:
      return visit(tensor.data<std::int16_t>()[index]);
    case DType::i32:
      return visit(tensor.data<std::int32_t>()[index]);
    case DType::i64:
      return visit(tensor.data<std::int64_t>()[index]);
    case DType::u16:
      return visit(tensor.data<std::uint16_t>()[index]);
    case DType::u32:
      return visit(tensor.data<std::uint32_t>()[index]);
    case DType::u64:
      return visit(tensor.data<std::uint64_t>()[index]);
    default:
      return visit(tensor.data<std::uint8_t>()[index]);
  }
}

}  // namespace

template <class Number>
Number read(const Tensor& tensor, std::int64_t index) {
  if (const DType dtype = tensor.dtype(); is_encoded(dtype)) {
    return encoding_of(dtype).decode(size_of(dtype) == 1 ? tensor.data<std::uint8_t>()[index]
                                                         : tensor.data<std::uint16_t>()[index]);
  }
  return visit_native(tensor, index, [](auto element) { return static_cast<Number>(element); });
}

template <class Number>
void write(const Tensor& tensor, std::int64_t index, Number value) {
  const DType dtype = tensor.dtype();
  if (!is_encoded(dtype)) {
    visit_native(tensor, index, [value]<class T>(T& element) { element = static_cast<T>(value); });
    return;
  }
  const unsigned bits =
      encoding_of(dtype).encode(static_cast<double>(format_of<Number>(dtype).round(value)));
  if (size_of(dtype) == 1) {
    tensor.data<std::uint8_t>()[index] = bits;
  } else {
    tensor.data<std::uint16_t>()[index] = bits;
  }
}

template double read(const Tensor&, std::int64_t);
template Extended read(const Tensor&, std::int64_t);
template void write(const Tensor&, std::int64_t, double);
template void write(const Tensor&, std::int64_t, Extended);

}  // namespace kernelgate::reference
