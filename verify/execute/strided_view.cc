#include "verify/execute/strided_view.h"

#include "reference/numbers/formats.h"

namespace kernelgate::verify {

StridedView::StridedView(const Backend& backend, std::string label, const Tensor& values,
                         Layout layout, const GuardedBuffer::Layout& place)
    : backend_(&backend),
      geometry_(layout, values.shape()),
      values_(values),
      given_(values.dtype(), {geometry_.buffer_elements}),
      buffer_(backend, std::move(label), given_.type(), place) {
  poison(backend, given_);
  // Another NaN than an output starts with, so that reading one does not look like a missed write.
  for (std::int64_t index = 0; is_float(given_.dtype()) && index < given_.elements(); ++index) {
    reference::write(given_, index, std::numeric_limits<double>::quiet_NaN());
  }
  scatter(values_, geometry_, given_);
  backend.copy(given_, buffer_.tensor());
}

void StridedView::move_result_to(const Tensor& output) const {
  const Tensor fetched(given_.dtype(), given_.shape());
  const Tensor result(output.dtype(), output.shape());
  backend_->copy(buffer_.tensor(), fetched);
  gather(fetched, geometry_, result);
  backend_->copy(result, output);
  scatter(values_, geometry_, fetched);
  backend_->copy(fetched, buffer_.tensor());
}

}  // namespace kernelgate::verify
