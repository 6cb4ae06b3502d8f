add_library(kernelgate_plugin INTERFACE)
add_library(kernelgate::plugin ALIAS kernelgate_plugin)
target_include_directories(kernelgate_plugin INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# CMake would refuse a plain path that is inside the checkout, as an environment may be.
target_include_directories(kernelgate_plugin SYSTEM INTERFACE $<1:${DLPACK_INCLUDE_DIR}>)

# With any other symbol exported, two builds that are loaded together could run the same code.
function(link_as_own_plugin target)
  target_link_libraries(${target} PRIVATE kernelgate::kernels kernelgate::plugin)
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/one_symbol.map)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endfunction()

function(add_own_plugin backend)
  set(target kernelgate_${backend})
  add_library(${target} MODULE own_kernels.cc)
  target_compile_definitions(${target} PRIVATE KERNELGATE_BACKEND="${backend}")
  link_as_own_plugin(${target})
  add_dependencies(kernelgate_product ${target})
endfunction()

add_own_plugin(cpu)
if(KERNELGATE_HAS_NVCC)
  add_own_plugin(cuda)
endif()
if(KERNELGATE_HAS_CUDA)
  add_subdirectory(sim)
endif()
