// Element-wise operators with several inputs or outputs.
#pragma once

#include "kernels/xpu/tiles.h"

namespace kernelgate::xpu {

/// Function::of takes an array with a vector of each input, and gives one for each output. The
/// outputs take the places of the first inputs in local memory.
template <class T, std::size_t kInputs, std::size_t kOutputs, class Function>
struct Map {
  Tiles tiles;
  std::array<Global<T>, kInputs> inputs = {};
  std::array<Global<T>, kOutputs> outputs = {};

  template <std::size_t... kEach>
  void run(Core& core, std::index_sequence<kEach...> /*inputs*/) const {
    std::array<Local<T>, kInputs> buffers{
        (static_cast<void>(kEach), Local<T>(core, tiles.size))...};
    tiles.for_each(core, [&](std::int64_t first, int count) {
      (buffers[kEach].fill(inputs[kEach] + first, count), ...);
      for_each_vector(count, [&](At at) {
        const auto results = Function::of(std::array{buffers[kEach].load(at)...});
        for (std::size_t one = 0; one < kOutputs; ++one) {
          buffers[one].store(at, results[one]);
        }
      });
      for (std::size_t one = 0; one < kOutputs; ++one) {
        buffers[one].drain(outputs[one] + first, count);
      }
    });
  }

  void operator()(Core& core) const { run(core, std::make_index_sequence<kInputs>()); }
};

/// Takes all of the call's inputs and outputs, in the order of its schema.
template <class T, std::size_t kInputs, std::size_t kOutputs, class Function>
void map(Driver& driver, const Call& call) {
  const Schema& schema = call.schema();
  Map<T, kInputs, kOutputs, Function> kernel{
      Tiles::over(driver, call.input(schema.inputs[0].name).elements(), kInputs * sizeof(T))};
  for (std::size_t one = 0; one < kInputs; ++one) {
    kernel.inputs[one] = input<T>(call, schema.inputs[one].name);
  }
  for (std::size_t one = 0; one < kOutputs; ++one) {
    kernel.outputs[one] = output<T>(call, schema.outputs[one].name);
  }
  driver.launch(kernel.tiles.grid(driver), kernel);
}

}  // namespace kernelgate::xpu
