#pragma once

#include <map>

#include "verify/execute/guarded_buffer.h"
#include "verify/model/layout.h"

namespace kernelgate::verify {

/// An input in one of the layouts, in a guarded buffer that is poisoned wherever the input is not.
class StridedView {
 public:
  /// `values` is on the host. The backend must outlive it.
  StridedView(const Backend& backend, std::string label, const Tensor& values, Layout layout,
              const GuardedBuffer::Layout& place);

  const GuardedBuffer& buffer() const { return buffer_; }
  const Geometry& geometry() const { return geometry_; }

  /// Whether the whole buffer still holds what it was given.
  bool is_intact() const { return holds_same(*backend_, buffer_.tensor(), given_); }
  /// For a kernel that works in place: moves what it has left in the view to the dense `output`,
  /// and puts the input back. What it wrote between the view's elements stays.
  void move_result_to(const Tensor& output) const;

 private:
  const Backend* backend_;
  Geometry geometry_;
  Tensor values_;
  Tensor given_;
  GuardedBuffer buffer_;
};

using Views = std::map<std::string, std::vector<StridedView>, std::less<>>;

}  // namespace kernelgate::verify
