#pragma once

#include <span>

#include "reference/numbers/encoding.h"
#include "reference/vectorised.h"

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
    return reference::read<Number>(*tensor_, index);
  }

  /// Evenly spaced elements, from `first` on.
  void read(std::int64_t first, std::int64_t stride, std::span<double> out) const;

  /// Calls visit(how many came before, the next few) for `count` such elements.
  template <class Visit>
  void for_each_block(std::int64_t first, std::int64_t stride, std::int64_t count,
                      const Visit& visit) const {
    std::array<double, 512> buffer;
    for (std::int64_t done = 0; done < count; done += std::ssize(buffer)) {
      const std::span block = std::span(buffer).first(std::min(std::ssize(buffer), count - done));
      read(first + done * stride, stride, block);
      visit(done, std::span<const double>(block));
    }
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
  /// Neighbouring elements, from `first` on.
  void put(std::int64_t first, std::span<const double> values) const;

 private:
  const Tensor* tensor_;
  const Encoding* encoding_;
};

}  // namespace kernelgate::reference
