#pragma once

#include <map>

#include "verify/execute/guarded_buffer.h"
#include "verify/model/layout.h"

namespace kernelgate::verify {

/// An input in one of the layouts, in a guarded buffer that is poisoned wherever the input is not.
/// The buffer of far rows is only reserved, and reads as zeros between them.
class StridedView {
 public:
  /// `values` is on the host. The backend must outlive it. Throws Skipped if there is no room for
  /// far rows.
  StridedView(const Backend& backend, std::string label, const Tensor& values, Layout layout,
              const GuardedBuffer::Layout& place);

  const Tensor& buffer() const { return buffer_; }
  const Geometry& geometry() const { return geometry_; }

  /// As GuardedBuffer::damage.
  std::string damage() const { return guarded_ ? guarded_->damage(*backend_) : ""; }
  /// Whether the buffer still holds what it was given.
  bool is_intact() const;
  /// For a kernel that works in place: moves what it has left in the view to the dense `output`,
  /// and puts the input back. What it wrote between the view's elements stays.
  void move_result_to(const Tensor& output) const;

 private:
  const Backend* backend_;
  Geometry geometry_;
  Tensor values_;
  Tensor buffer_;
  // Far rows have neither of these.
  Tensor given_;
  std::optional<GuardedBuffer> guarded_;
};

using Views = std::map<std::string, std::vector<StridedView>, std::less<>>;

}  // namespace kernelgate::verify
