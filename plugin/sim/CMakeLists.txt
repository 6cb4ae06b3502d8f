add_library(kernelgate_simulated_runtime SHARED launch.cc runtime_api.cc)
target_link_libraries(kernelgate_simulated_runtime PRIVATE kernelgate_cuda_sim fmt::fmt)
target_link_options(kernelgate_simulated_runtime PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(kernelgate_product kernelgate_simulated_runtime)

list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND "-isystem" OUTPUT_VARIABLE toolkit_includes)
list(JOIN toolkit_includes "' '" toolkit_includes)
list(JOIN KERNELGATE_ROUNDING_FLAGS " " rounding_flags)
# The script finds each folder from its own, so an installation can be moved.
function(write_simcc file bin runtime simulator_headers plugin_headers)
  foreach(folder runtime simulator_headers plugin_headers)
    cmake_path(RELATIVE_PATH ${folder} BASE_DIRECTORY ${bin})
  endforeach()
  configure_file(kernelgate-simcc.in ${file} @ONLY)
endfunction()
write_simcc(${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kernelgate-simcc ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/plugin/include)

if(PROJECT_IS_TOP_LEVEL)
  write_simcc(kernelgate-simcc ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}
    ${CMAKE_INSTALL_FULL_DATADIR}/kernelgate ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/kernelgate-simcc TYPE BIN)
  install(FILES cuda_on_host.h intrinsics.h runtime.h DESTINATION ${CMAKE_INSTALL_DATADIR}/kernelgate)
  install(TARGETS kernelgate_simulated_runtime)
endif()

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
