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
