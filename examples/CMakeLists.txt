add_executable(example_layer_norm layer_norm.cc)
target_link_libraries(example_layer_norm PRIVATE kernelgate::kernels)

add_test(NAME Example.LayerNorm COMMAND example_layer_norm)
set_tests_properties(Example.LayerNorm PROPERTIES PASS_REGULAR_EXPRESSION
  "^-2.68327 -0.894424 0.894424 2.68327 \nlayer_norm f32 1\nscale f32 1\n$")

add_executable(example_training_loop training_loop.cc)
target_link_libraries(example_training_loop
  PRIVATE kernelgate::kernels kernelgate::cuda_sim kernelgate::xpu kernelgate::eigen)

foreach(backend cpu cuda cuda-sim xpu eigen)
  add_test(NAME Example.TrainingLoop/${backend} COMMAND example_training_loop ${backend})
  set_tests_properties(Example.TrainingLoop/${backend} PROPERTIES
    SKIP_REGULAR_EXPRESSION "backend ${backend} is unavailable")
endforeach()

add_library(example_plugin MODULE layer_norm_plugin.c)
target_link_libraries(example_plugin PRIVATE kernelgate::plugin m)
kernelgate_add_test(NAME Example.Plugin PLUGIN example_plugin SHARDS 2)

if(KERNELGATE_HAS_NVCC)
  add_library(example_cuda_plugin MODULE)
  set_target_properties(example_cuda_plugin PROPERTIES LINKER_LANGUAGE CXX)
  kernelgate_compile_for_gpu(example_cuda_plugin layer_norm_plugin.cu)
  add_test(NAME Example.CudaPlugin/gpu
    COMMAND kernelgate verify --plugin $<TARGET_FILE:example_cuda_plugin>)
  set_tests_properties(Example.CudaPlugin/gpu PROPERTIES
    SKIP_REGULAR_EXPRESSION "backend example-cuda is unavailable")
endif()

if(KERNELGATE_HAS_CUDA)
  kernelgate_simulated_plugin(example_simulated_plugin layer_norm_plugin.cu)
  add_test(NAME Example.CudaPlugin/simulator
    COMMAND kernelgate verify --shape 5x131
            --plugin ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libexample_simulated_plugin.so)
endif()

# The Python tests run it, because its operator's definition needs PyTorch.
add_library(example_defined_plugin MODULE rms_norm_plugin.c)
target_link_libraries(example_defined_plugin PRIVATE kernelgate::plugin m)
