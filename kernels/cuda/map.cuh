// Element-wise operators with several inputs or outputs.
#pragma once

#include "kernels/cuda/tiles.cuh"

namespace KERNELGATE_CUDA {

/// Function::of takes an array with an element of each input in C, and gives one for each output.
template <class T, std::size_t kInputs, std::size_t kOutputs, class Function>
struct Map {
  static constexpr LaunchBounds kBounds{.blocks = 2};
  static constexpr int kN = kLanes<T>;
  using OwnTiles = Tiles<kN, kInputs == 1 ? 4 : 2>;

  OwnTiles tiles;
  std::array<Pointer<const T>, kInputs> inputs;
  std::array<Pointer<T>, kOutputs> outputs;

  __device__ void operator()() const {
    tiles.for_each(
        [&](auto at) { return by_lane<kInputs>([&](int one) { return load(inputs[one], at); }); },
        [&](auto at, const auto& packs) {
          const auto results = by_lane<kN>([&](int lane) {
            return Function::of(by_lane<kInputs>([&](int one) { return widen(packs[one][lane]); }));
          });
#pragma unroll
          for (std::size_t one = 0; one < kOutputs; ++one) {
            store(outputs[one], at, [&](int lane) { return results[lane][one]; });
          }
        });
  }
};

/// Takes all of the call's inputs and outputs, in the order of its schema.
template <class T, std::size_t kInputs, std::size_t kOutputs, class Function>
void map(Stream& stream, const Call& call) {
  const Schema& schema = call.schema();
  Map<T, kInputs, kOutputs, Function> kernel{{call.input(schema.inputs[0].name).elements(), true}};
  for (std::size_t one = 0; one < kInputs; ++one) {
    kernel.inputs[one] = input<T>(call, schema.inputs[one].name);
    kernel.tiles.is_aligned &= aligned<kLanes<T>>(kernel.inputs[one]);
  }
  for (std::size_t one = 0; one < kOutputs; ++one) {
    kernel.outputs[one] = output<T>(call, schema.outputs[one].name);
    kernel.tiles.is_aligned &= aligned<kLanes<T>>(kernel.outputs[one]);
  }
  stream.launch(kernel.tiles.grid(stream), kernel);
}

}  // namespace KERNELGATE_CUDA
