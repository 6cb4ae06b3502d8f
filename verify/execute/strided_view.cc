#include "verify/execute/strided_view.h"

#include <sys/mman.h>

#include "reference/numbers/formats.h"
#include "verify/execute/framework_backend.h"

namespace kernelgate::verify {
namespace {

/// Addresses alone. A page takes memory only once it is written to.
Tensor reserved(const Backend& backend, const TensorType& type) {
  if (backend.traits().device != Device::host) throw Skipped("far rows are tried only on the host");
  const auto bytes = static_cast<std::size_t>(type.bytes());
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw Skipped("this process may not reserve room for far rows");
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  madvise(memory, bytes, MADV_DONTDUMP);
  return {memory, type, Device::host, {memory, [bytes](void* start) { munmap(start, bytes); }}};
}

}  // namespace

StridedView::StridedView(const Backend& backend, std::string label, const Tensor& values,
                         Layout layout, const GuardedBuffer::Layout& place)
    : backend_(&backend), geometry_(layout, values.shape()), values_(values) {
  const TensorType type{values.dtype(), {geometry_.buffer_elements}};
  if (layout == Layout::far_rows) {
    buffer_ = reserved(backend, type);
    scatter(values_, geometry_, buffer_);
    return;
  }
  buffer_ = guarded_.emplace(backend, std::move(label), type, place).tensor();
  given_ = Tensor(type.dtype, type.shape);
  poison(backend, given_);
  // Another NaN than an output starts with, so that reading one does not look like a missed write.
  for (std::int64_t index = 0; is_float(given_.dtype()) && index < given_.elements(); ++index) {
    reference::write(given_, index, std::numeric_limits<double>::quiet_NaN());
  }
  scatter(values_, geometry_, given_);
  backend.copy(given_, buffer_);
}

bool StridedView::is_intact() const {
  if (guarded_) return holds_same(*backend_, buffer_, given_);
  const Tensor now(values_.dtype(), values_.shape());
  gather(buffer_, geometry_, now);
  return holds_same(*backend_, now, values_);
}

void StridedView::move_result_to(const Tensor& output) const {
  const bool is_remote = buffer_.device() != Device::host;
  const Tensor on_host = is_remote ? Tensor(buffer_.dtype(), buffer_.shape()) : buffer_;
  const Tensor result(output.dtype(), output.shape());
  if (is_remote) backend_->copy(buffer_, on_host);
  gather(on_host, geometry_, result);
  backend_->copy(result, output);
  scatter(values_, geometry_, on_host);
  if (is_remote) backend_->copy(on_host, buffer_);
}

}  // namespace kernelgate::verify
