# Finds the CUDA toolkit, and defines the two ways to compile a kernel. KERNELGATE_HAS_CUDA says that
# the simulator is built, and KERNELGATE_HAS_NVCC that the kernels for a GPU are too.
# nvcc runs as a custom command. CMake 3.25.1 cannot give it C++20, and enabling the language here
# would not reach a project that links the library.

set(KERNELGATE_CUDA_ARCHITECTURES "" CACHE STRING
  "Such as 80;90, with PTX for the last. Empty means those of this machine's GPUs, or else 80;90")

set(KERNELGATE_HAS_CUDA FALSE)
set(KERNELGATE_HAS_NVCC FALSE)
if(KERNELGATE_CUDA)
  # 12.2 is the first with 32 KB of kernel arguments and 16-bit conversions for host code.
  find_package(CUDAToolkit 12.2 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(KERNELGATE_HAS_CUDA TRUE)
    set(KERNELGATE_HAS_NVCC ${KERNELGATE_NVCC})
  endif()
endif()
if(NOT KERNELGATE_HAS_CUDA)
  message(STATUS "Building without CUDA: backends cuda and cuda-sim will be unavailable")
  return()
endif()

# Adds the .cu files that follow `target` to it, compiled by the host compiler for the simulator.
function(kernelgate_compile_for_simulator target)
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES LANGUAGE CXX)
endfunction()

if(NOT KERNELGATE_HAS_NVCC)
  set(KERNELGATE_WITHOUT_NVCC "built with KERNELGATE_NVCC off, as ./run does where it finds no GPU")
  return()
endif()

# Each toolkit takes only some versions of the host compiler and of its library.
set(trial ${PROJECT_BINARY_DIR}/CMakeFiles/nvcc_trial.cu)
file(WRITE ${trial} "#include <cmath>\n#include <functional>\n__global__ void nothing() {}\n")
execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -ccbin ${CMAKE_CXX_COMPILER} -c ${trial} -o ${trial}.o
                RESULT_VARIABLE status OUTPUT_VARIABLE complaint ERROR_VARIABLE complaint)
if(NOT status EQUAL 0)
  set(KERNELGATE_HAS_NVCC FALSE)
  set(KERNELGATE_WITHOUT_NVCC
    "nvcc ${CUDAToolkit_VERSION} refused ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} as its host compiler")
  set(severity WARNING)
  if(CMAKE_REQUIRE_FIND_PACKAGE_CUDAToolkit)
    set(severity FATAL_ERROR)
  endif()
  string(REGEX MATCH "[^\n]*(error|fatal)[^\n]*" complaint "${complaint}")
  message(${severity} "Backend cuda cannot be built: ${KERNELGATE_WITHOUT_NVCC}. It said:\n${complaint}")
  return()
endif()

set(architectures ${KERNELGATE_CUDA_ARCHITECTURES})
if(NOT architectures)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE present RESULT_VARIABLE status ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" architectures "${present}")
  string(REPLACE "." "" architectures "${architectures}")
  # A GPU that this toolkit cannot build for must not stop the rest from building.
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  list(FILTER known INCLUDE REGEX "^([7-9][0-9]|[0-9][0-9][0-9])$")
  list(JOIN known "|" known)
  list(FILTER architectures INCLUDE REGEX "^(${known})$")
  if(NOT status EQUAL 0 OR NOT architectures)
    set(architectures 80 90)
  endif()
endif()
if(NOT architectures MATCHES "^[0-9]+(;[0-9]+)*$")
  message(FATAL_ERROR "KERNELGATE_CUDA_ARCHITECTURES takes numbers such as 80;90, not ${architectures}")
endif()
list(REMOVE_DUPLICATES architectures)
list(SORT architectures COMPARE NATURAL)
list(JOIN architectures "," KERNELGATE_ARCHITECTURES)
list(GET architectures -1 newest)

list(JOIN KERNELGATE_ROUNDING_FLAGS "," rounding_flags)
# As on the host, nothing is fused or flushed to zero. A spill is a warning, and so an error in CI.
set(KERNELGATE_NVCC_FLAGS
  -std=c++20 -O3 --expt-relaxed-constexpr -ccbin ${CMAKE_CXX_COMPILER}
  -fmad=false -ftz=false -prec-div=true -prec-sqrt=true -Xptxas=--warn-on-spills
  -Xcompiler=-fPIC,${rounding_flags},-Wall,-Wextra,-Wno-missing-field-initializers
  -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/kernels/include -I${PROJECT_SOURCE_DIR}/plugin/include
  -I${KERNELGATE_GENERATED}
  -gencode=arch=compute_${newest},code=compute_${newest})
foreach(architecture IN LISTS architectures)
  list(APPEND KERNELGATE_NVCC_FLAGS -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()
if(CMAKE_COMPILE_WARNING_AS_ERROR)
  list(APPEND KERNELGATE_NVCC_FLAGS -Werror=all-warnings -Xptxas=--warning-as-error)
endif()

# The same, compiled for a GPU.
function(kernelgate_compile_for_gpu target)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source FILENAME name)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
    add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d VERBATIM
      COMMENT "Building CUDA object ${name}.o"
      COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} ${KERNELGATE_NVCC_FLAGS}
              -MD -MF ${object}.d -c ${source} -o ${object})
    target_sources(${target} PRIVATE ${object})
  endforeach()
  target_link_libraries(${target} PRIVATE CUDA::cudart_static)
endfunction()
