// How the program chooses the order in which a simulated plug-in's threads run.
#pragma once

#include <cstdint>

namespace kernelgate::simulated {

enum class ThreadOrder : std::uint8_t { shuffled, descending, ascending };

}  // namespace kernelgate::simulated

/// Sets the order of a block's threads from now on. Returns whether a result since the last choice
/// may depend on the order by design, as that of an atomic operation does.
extern "C" bool kernelgate_reorder_threads(kernelgate::simulated::ThreadOrder order);
