#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "kernelgate/dtype.h"

namespace kernelgate {

/// Counts how often each operator ran in each type. Contexts on several threads may share one.
class CallCounter {
 public:
  void add(std::string_view op, DType dtype);
  std::int64_t count(std::string_view op, DType dtype) const;
  /// One line for each operator and type that ran: `layer_norm bf16 24`.
  std::string report() const;
  void clear();

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::map<DType, std::int64_t>, std::less<>> counts_;
};

}  // namespace kernelgate
