add_library(kernelgate_simulated_runtime SHARED launch.cc runtime_api.cc)
target_link_libraries(kernelgate_simulated_runtime PRIVATE kernelgate_cuda_sim fmt::fmt)
target_link_options(kernelgate_simulated_runtime PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(kernelgate_product kernelgate_simulated_runtime)

list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND "-isystem" OUTPUT_VARIABLE toolkit_includes)
list(JOIN toolkit_includes "' '" toolkit_includes)
configure_file(kernelgate-simcc.in ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kernelgate-simcc @ONLY)

# Builds lib<target>.so from one CUDA source.
function(kernelgate_simulated_plugin target source)
  cmake_path(ABSOLUTE_PATH source)
  set(library ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${target}.so)
  set(compiler ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kernelgate-simcc)
  add_custom_command(OUTPUT ${library} COMMAND ${compiler} ${source} ${library} VERBATIM
    DEPENDS ${source} ${compiler} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cuda_on_host.h
            ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/intrinsics.h
            kernelgate_simulated_runtime)
  add_custom_target(${target} ALL DEPENDS ${library})
endfunction()
