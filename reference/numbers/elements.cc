#include "reference/numbers/elements.h"

namespace kernelgate::reference {

void ElementReader::read(std::int64_t first, std::int64_t stride, std::span<double> out) const {
  if (stride == 1 && tensor_->dtype() == DType::f32) {
    for_each_lane(std::ssize(out), [out, from = tensor_->data<float>() + first](std::int64_t at) {
      out[at] = from[at];
    });
  } else if (stride == 1 && tensor_->dtype() == DType::bf16) {
    // It is the upper half of an f32.
    for_each_lane(std::ssize(out),
                  [out, from = tensor_->data<std::uint16_t>() + first](std::int64_t at) {
                    out[at] = std::bit_cast<float>(std::uint32_t{from[at]} << 16);
                  });
  } else {
    const ElementReader local = *this;
    for (std::int64_t index = 0; index < std::ssize(out); ++index) {
      out[index] = local.at<double>(first + index * stride);
    }
  }
}

void ElementWriter::put(std::int64_t first, std::span<const double> values) const {
  if (encoding_ != nullptr) {
    encoding_->encode_nearest(values, tensor_->data<std::uint16_t>() + first);
    return;
  }
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    put(first + index, values[index]);
  }
}

}  // namespace kernelgate::reference
