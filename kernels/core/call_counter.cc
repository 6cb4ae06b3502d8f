#include "kernelgate/call_counter.h"

namespace kernelgate {

void CallCounter::add(std::string_view op, DType dtype) {
  const std::scoped_lock lock(mutex_);
  auto entry = counts_.find(op);
  if (entry == counts_.end()) entry = counts_.try_emplace(std::string(op)).first;
  ++entry->second[dtype];
}

std::int64_t CallCounter::count(std::string_view op, DType dtype) const {
  const std::scoped_lock lock(mutex_);
  const auto entry = counts_.find(op);
  return entry != counts_.end() && entry->second.contains(dtype) ? entry->second.at(dtype) : 0;
}

std::string CallCounter::report() const {
  const std::scoped_lock lock(mutex_);
  std::string text;
  for (const auto& [op, by_type] : counts_) {
    for (const auto& [dtype, calls] : by_type) {
      text += op + " " + std::string(name_of(dtype)) + " " + std::to_string(calls) + "\n";
    }
  }
  return text;
}

void CallCounter::clear() {
  const std::scoped_lock lock(mutex_);
  counts_.clear();
}

}  // namespace kernelgate
