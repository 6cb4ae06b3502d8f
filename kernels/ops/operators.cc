#include "kernelgate/kernelgate.h"

namespace kernelgate {

Registry make_registry(std::string_view simd) {
  Registry registry;
#define KERNELGATE_EACH(op) registry.add_operator(op##_schema());
#include "lists/schemas.inc"
#undef KERNELGATE_EACH
  registry.add_backend(make_cpu_backend(simd));
  registry.add_backend(make_cuda_backend());
  return registry;
}

}  // namespace kernelgate
