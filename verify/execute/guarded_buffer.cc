#include "verify/execute/guarded_buffer.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "verify/execute/guard_pages.h"

namespace kernelgate::verify {
namespace {

constexpr std::int64_t kCacheLine = 64;
/// A multiple of the 256 bytes that cudaMalloc aligns to.
constexpr std::int64_t kBandBytes = 256;
constexpr std::int64_t kPieceBytes = 1 << 20;
constexpr std::uint8_t kPoison = 0xFF;

/// Beside an input lies poison, which spoils what a stray read goes into. Beside an output lies
/// something else, so that a stray write of that poison shows.
Tensor band_bytes(bool is_output, std::int64_t bytes) {
  static const std::vector<std::uint8_t> poisoned(kPieceBytes, kPoison);
  static const std::vector<std::uint8_t> marked(kBandBytes, 0x5A);
  return Tensor::view((is_output ? marked : poisoned).data(), {bytes});
}

Tensor bytes_at(const Tensor& tensor, std::int64_t offset, std::int64_t bytes) {
  return {tensor.data<std::byte>() + offset, {DType::u8, {bytes}}, tensor.device()};
}

/// Memory, and where in it the tensor starts.
struct Place {
  Tensor memory;
  std::int64_t start;
};

Place place_in(const FencedPages& fenced, std::int64_t bytes, std::int64_t offset, Guard guard) {
  const auto& [pages, owner] = fenced;
  const Tensor memory(pages.data(), {DType::u8, {std::ssize(pages)}}, Device::host, owner);
  if (guard == Guard::start) return {memory, offset};
  const std::int64_t flush = memory.bytes() - bytes;
  return {memory, offset != 0 ? flush : flush / kCacheLine * kCacheLine};
}

Place place(const Backend& backend, std::string_view label, const TensorType& type,
            const GuardedBuffer::Layout& layout) {
  const std::int64_t offset = layout.offset * size_of(type.dtype);
  const bool on_host = layout.on_host || backend.traits().device == Device::host;
  const bool wants_pages = on_host && layout.guard != Guard::none;
  if (const auto pages =
          wants_pages ? fenced_pages(offset + type.bytes() + kBandBytes, label) : std::nullopt) {
    return place_in(*pages, type.bytes(), offset, layout.guard);
  }
  const std::int64_t band = wants_pages || layout.guard == Guard::start ? kBandBytes : 0;
  const TensorType whole{DType::u8, {band + offset + type.bytes() + band}};
  return {layout.on_host ? Tensor(whole.dtype, whole.shape) : backend.allocate(whole),
          band + offset};
}

}  // namespace

void poison(const Backend& backend, const Tensor& tensor) {
  for (std::int64_t done = 0; done < tensor.bytes(); done += kPieceBytes) {
    const std::int64_t bytes = std::min(kPieceBytes, tensor.bytes() - done);
    backend.copy(band_bytes(false, bytes), bytes_at(tensor, done, bytes));
  }
}

bool is_poison(const Tensor& tensor, std::int64_t index) {
  const std::int64_t size = size_of(tensor.dtype());
  const std::span element(tensor.data<std::uint8_t>() + index * size, size);
  return std::ranges::count(element, kPoison) == size;
}

bool holds_same(const Backend& backend, const Tensor& staged, const Tensor& original) {
  for (std::int64_t done = 0; done < staged.bytes(); done += kPieceBytes) {
    const std::int64_t bytes = std::min(kPieceBytes, staged.bytes() - done);
    Tensor piece = bytes_at(staged, done, bytes);
    if (piece.device() != Device::host) {
      const Tensor fetched(DType::u8, {bytes});
      backend.copy(piece, fetched);
      piece = fetched;
    }
    if (std::memcmp(piece.data(), original.data<std::byte>() + done, bytes) != 0) return false;
  }
  return true;
}

GuardedBuffer::GuardedBuffer(const Backend& backend, std::string label, const TensorType& type,
                             const Layout& layout)
    : label_(std::move(label)), is_output_(layout.is_output) {
  const auto [memory, start] = place(backend, label_, type, layout);
  tensor_ = {memory.data<std::byte>() + start, type, memory.device(),
             std::make_shared<Tensor>(memory)};
  const std::int64_t end = start + type.bytes();
  const std::int64_t before = std::min(start, kBandBytes);
  before_ = bytes_at(memory, start - before, before);
  after_ = bytes_at(memory, end, std::min(memory.bytes() - end, kBandBytes));
  for (const Tensor* band : {&before_, &after_}) {
    if (band->bytes() > 0) backend.copy(band_bytes(is_output_, band->bytes()), *band);
  }
}

std::string GuardedBuffer::damage(const Backend& backend) const {
  const auto is_whole = [&](const Tensor& band) {
    return holds_same(backend, band, band_bytes(is_output_, band.bytes()));
  };
  if (!is_whole(after_)) return "out of bounds: a write past the end of " + label_;
  if (!is_whole(before_)) return "out of bounds: a write before the start of " + label_;
  return {};
}

}  // namespace kernelgate::verify
