#pragma once

#include <functional>

#include "kernels/cuda/gpu/stream.h"

namespace kernelgate::cuda {

/// The seconds between two events on either side of what `work` puts on the stream. The stream is
/// held until all of that is queued, so the time that the host takes to launch it is left out.
double time_on_gpu(Stream& stream, const std::function<void()>& work);

}  // namespace kernelgate::cuda
