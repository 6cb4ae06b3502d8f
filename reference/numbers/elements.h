#pragma once

#include "reference/numbers/encoding.h"

namespace kernelgate::reference {

/// read(), for a loop over one tensor, which must outlive it. The usual types cost no call.
class ElementReader {
 public:
  explicit ElementReader(const Tensor& tensor)
      : tensor_(&tensor), encoding_(encoding_if_16_bits(tensor.dtype())) {}

  std::int64_t size() const { return tensor_->elements(); }

  template <class Number>
  [[gnu::always_inline]] Number at(std::int64_t index) const {
    if (encoding_ != nullptr) return encoding_->decode(tensor_->data<std::uint16_t>()[index]);
    if (tensor_->dtype() == DType::f32) return tensor_->data<float>()[index];
    if (tensor_->dtype() == DType::f64) return tensor_->data<double>()[index];
    return read<Number>(*tensor_, index);
  }

 private:
  const Tensor* tensor_;
  const Encoding* encoding_;
};

/// write(), for a loop over one tensor, which must outlive it. The usual types cost no call.
class ElementWriter {
 public:
  explicit ElementWriter(const Tensor& tensor)
      : tensor_(&tensor), encoding_(encoding_if_16_bits(tensor.dtype())) {}

  void put(std::int64_t index, Extended value) const { write(*tensor_, index, value); }
  void put(std::int64_t index, double value) const {
    if (encoding_ != nullptr) {
      tensor_->data<std::uint16_t>()[index] = encoding_->encode_nearest(value);
    } else if (tensor_->dtype() == DType::f32) {
      tensor_->data<float>()[index] = static_cast<float>(value);
    } else {
      write(*tensor_, index, value);
    }
  }

 private:
  const Tensor* tensor_;
  const Encoding* encoding_;
};

}  // namespace kernelgate::reference
