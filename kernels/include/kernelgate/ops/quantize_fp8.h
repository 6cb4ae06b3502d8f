#pragma once

#include <cstdint>

#include "kernelgate/context.h"

namespace kernelgate {

enum class Fp8Format : std::uint8_t { e4m3, e5m2 };

struct QuantizeFp8Attributes {
  Fp8Format format = Fp8Format::e4m3;
  /// How many elements of a row share a scale. 0 means the whole row.
  std::int64_t block = 0;
};

/// y = x / scale in fp8, where each block's scale takes its largest element to the format's.
void quantize_fp8(const Tensor& x, Tensor& y, Tensor& scales,
                  const QuantizeFp8Attributes& attributes = {}, Context* context = nullptr);

const Schema& quantize_fp8_schema();

}  // namespace kernelgate
