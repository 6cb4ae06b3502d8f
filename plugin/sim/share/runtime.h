// What cuda_on_host.h needs of the simulator's library.
#pragma once

#include <vector_types.h>

#include <cstddef>
#include <functional>
#include <source_location>

#pragma GCC visibility push(default)
namespace kernelgate::simulated {

extern dim3 grid_size;
extern dim3 block_size;
extern uint3 block_index;
uint3 thread_index();
/// In its block, counting x first.
int thread_rank();
int lane();

/// Runs `thread` once for each thread of each block. Throws at a fault, which ends the plug-in's
/// call.
void run_grid(dim3 grid, dim3 block, std::size_t shared_bytes, const std::function<void()>& thread,
              const std::source_location& where);

void* dynamic_shared_memory();
void barrier(const std::source_location& where);
/// A barrier that also counts the threads whose `vote` is true.
int count_in_block(bool vote, const std::source_location& where);
/// Copies the `value` of lane `from`, or the thread's own if the block has no such lane.
void shuffle(unsigned lanes, int from, const void* value, void* result, std::size_t bytes);
/// The lanes among `lanes` whose `vote` is true.
unsigned ballot(unsigned lanes, bool vote);
/// Says that a result may depend on the order of threads, as that of an atomic operation does.
void depend_on_order();
/// Lets launches have so much dynamic shared memory. It does not tell one kernel from another.
void allow_shared_memory(std::size_t bytes);

}  // namespace kernelgate::simulated

/// The program knows a simulated plug-in by finding this among its libraries.
extern "C" const int kernelgate_is_simulated;
#pragma GCC visibility pop
