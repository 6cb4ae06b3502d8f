add_library(kernelgate_simulated_runtime SHARED launch.cc runtime_api.cc)
target_link_libraries(kernelgate_simulated_runtime PRIVATE kernelgate_cuda_sim fmt::fmt)
target_link_options(kernelgate_simulated_runtime PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(kernelgate_simulated_runtime PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
add_dependencies(kernelgate_product kernelgate_simulated_runtime)

# These headers take the place of the toolkit's. The others of the same libraries say what is lacking.
# kernelgate-simcc defines the macros: on the include path, `share` would hide a user's own warp.h.
set(shadows ${CMAKE_CURRENT_BINARY_DIR}/shadows)
set(toolkit_folders ${CUDAToolkit_INCLUDE_DIRS})
foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
  # CUDA 13 keeps CUB and libcu++ here.
  if(IS_DIRECTORY ${folder}/cccl)
    list(APPEND toolkit_folders ${folder}/cccl)
  endif()
endforeach()
list(REMOVE_DUPLICATES toolkit_folders)
foreach(folder IN LISTS toolkit_folders)
  file(GLOB headers RELATIVE ${folder} ${folder}/cub/*.cuh ${folder}/cub/block/*.cuh ${folder}/cub/warp/*.cuh
       ${folder}/cub/device/*.cuh ${folder}/cub/thread/*.cuh ${folder}/cooperative_groups.h
       ${folder}/cooperative_groups/*.h ${folder}/mma.h ${folder}/cuda_pipeline.h)
  foreach(header IN LISTS headers)
    set(content "#error the simulator lacks <${header}>")
    if(header MATCHES "^cub/(cub|config|version|util_type|thread/thread_operators|(block|warp)/[a-z]+_(reduce|scan))\\.cuh$")
      set(content "#include KERNELGATE_CUB_ON_HOST")
    elseif(header MATCHES "^cooperative_groups(/reduce|/scan)?\\.h$")
      set(content "#include KERNELGATE_GROUPS_ON_HOST")
    endif()
    file(CONFIGURE OUTPUT ${shadows}/${header} CONTENT "${content}\n")
  endforeach()
endforeach()

list(TRANSFORM toolkit_folders PREPEND "-isystem" OUTPUT_VARIABLE toolkit_includes)
list(JOIN toolkit_includes "' '" toolkit_includes)
list(JOIN KERNELGATE_ROUNDING_FLAGS " " rounding_flags)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Clang would leave its sanitizer's library to the program, which has none.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-runtime-dir OUTPUT_VARIABLE sanitizers OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(linker_flags "-shared-libsan '-Wl,-rpath,${sanitizers}' -Wno-unused-command-line-argument")
else()
  # GCC would put line markers inside a statement, around each system header's macro.
  set(preprocessor_flags -ftrack-macro-expansion=0)
endif()
# The script finds each folder from its own, so an installation can be moved.
function(write_simcc file bin runtime share shadows plugin_headers)
  foreach(folder runtime share shadows plugin_headers)
    cmake_path(RELATIVE_PATH ${folder} BASE_DIRECTORY ${bin})
  endforeach()
  configure_file(kernelgate-simcc.in ${file} @ONLY)
endfunction()
write_simcc(${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kernelgate-simcc ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
  ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_SOURCE_DIR}/share ${shadows} ${PROJECT_SOURCE_DIR}/plugin/include)

if(PROJECT_IS_TOP_LEVEL)
  set(share ${CMAKE_INSTALL_FULL_DATADIR}/kernelgate)
  write_simcc(kernelgate-simcc ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}
    ${share} ${share}/shadows ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  install(PROGRAMS ${CMAKE_CURRENT_BINARY_DIR}/kernelgate-simcc TYPE BIN)
  install(DIRECTORY share/ ${shadows} DESTINATION ${CMAKE_INSTALL_DATADIR}/kernelgate)
  install(TARGETS kernelgate_simulated_runtime)
endif()

# Builds lib<target>.so from one CUDA source. Any further arguments are headers that it includes.
function(kernelgate_simulated_plugin target source)
  cmake_path(ABSOLUTE_PATH source)
  set(library ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${target}.so)
  set(compiler ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kernelgate-simcc)
  file(GLOB share ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/share/*)
  add_custom_command(OUTPUT ${library} COMMAND ${compiler} ${source} ${library} VERBATIM
    DEPENDS ${source} ${ARGN} ${compiler} ${share} kernelgate_simulated_runtime)
  add_custom_target(${target} ALL DEPENDS ${library})
endfunction()
