#pragma once

#include <string>

#include "reports/model/results.h"

namespace kernelgate::bench {

/// The timings as Google Benchmark's JSON reporter writes them, each with its median time.
std::string google_benchmark_json(const reports::Results& results);

}  // namespace kernelgate::bench
