// Stands in for the simulator in a build without the CUDA toolkit, whose headers it needs.
#include "kernels/cuda/backend.h"
#include "kernels/cuda/sim/backend.h"

namespace kernelgate {

std::shared_ptr<Backend> make_cuda_sim_backend(std::uint64_t /*seed*/) {
  return make_backend_without_toolkit(cuda_sim_traits());
}

}  // namespace kernelgate
