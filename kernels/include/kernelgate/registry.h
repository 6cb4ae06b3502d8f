#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "kernelgate/backend.h"

namespace kernelgate {

/// Operators and backends by name, in any letter case. An unknown name throws Error, listing the
/// known ones.
class Registry {
 public:
  /// `schema` must outlive the registry.
  void add_operator(const Schema& schema);
  void add_backend(std::shared_ptr<const Backend> backend);

  std::span<const Schema* const> operators() const { return operators_; }
  std::span<const std::shared_ptr<const Backend>> backends() const { return backends_; }

  const Schema& schema(std::string_view op) const;
  const std::shared_ptr<const Backend>& backend(std::string_view name) const;
  /// Throws UnsupportedError, listing the pairs of backend and type that the operator has.
  const Kernel& kernel(std::string_view op, std::string_view backend_name, DType dtype) const;

 private:
  std::vector<const Schema*> operators_;
  std::vector<std::shared_ptr<const Backend>> backends_;
};

/// A registry of every built-in operator, `cpu` on one of simd_targets(), and `cuda` on GPU 0.
Registry make_registry(std::string_view simd = {});

}  // namespace kernelgate
