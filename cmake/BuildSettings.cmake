# Compiler settings for every target of this project. None of them reaches a project that links it.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  find_program(KERNELGATE_CCACHE ccache)
  if(KERNELGATE_CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
    # With paths made relative, a checkout's build folders share their objects. Going by the
    # compiler's list of headers saves a run of the preprocessor on each miss.
    set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_DEPEND=1 ${KERNELGATE_CCACHE})
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# An installed program still finds libraries that are outside the system's folders, as conda's are.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

set(KERNELGATE_GENERATED ${PROJECT_BINARY_DIR}/generated)
include_directories(${PROJECT_SOURCE_DIR} ${KERNELGATE_GENERATED})

# The error limits count roundings, so the compiler may neither fuse nor reorder arithmetic.
# GCC 12 drops a rounding to float that is widened again, where it makes one vector of two of them.
# nvcc's host compiler and kernelgate-simcc take this list too.
set(KERNELGATE_ROUNDING_FLAGS -ffp-contract=off -fno-tree-slp-vectorize)
add_compile_options(-fno-fast-math ${KERNELGATE_ROUNDING_FLAGS})
add_compile_options(-fno-math-errno -fno-semantic-interposition)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
# `omp simd` is a hint, and Clang warns where it cannot follow it.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,Clang>:-Wno-pass-failed>)

if(KERNELGATE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  # These four double the build's time. ASan still reports an access through a bad pointer.
  add_compile_options(-fno-sanitize=null,object-size,pointer-overflow,vptr)
  # A call for each check, in place of its code, takes a third less time to compile.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>)
  add_link_options(-fsanitize=address,undefined)
endif()
