add_executable(example_layer_norm layer_norm.cc)
target_link_libraries(example_layer_norm PRIVATE kernelgate::kernels)

add_test(NAME Example.LayerNorm COMMAND example_layer_norm)
set_tests_properties(Example.LayerNorm PROPERTIES PASS_REGULAR_EXPRESSION
  "^-2.68327 -0.894424 0.894424 2.68327 \nlayer_norm f32 1\nscale f32 1\n$")
