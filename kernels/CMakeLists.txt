# For sources that Highway compiles once per target: AVX-512, AVX2 or NEON, and the portable fallback.
add_library(kernelgate_simd INTERFACE)
target_link_libraries(kernelgate_simd INTERFACE hwy::hwy OpenMP::OpenMP_CXX)
target_compile_definitions(kernelgate_simd INTERFACE
  HWY_COMPILE_ALL_ATTAINABLE
  "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR)")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  # Highway's NEON target asks for AES. Code compiled without it, such as std::array's, could not
  # inline a vector's constructor.
  target_compile_options(kernelgate_simd INTERFACE -march=armv8-a+crypto)
endif()

file(GLOB sources CONFIGURE_DEPENDS core/*.cc ops/*.cc)
add_library(kernelgate_kernels STATIC ${sources})
compile_by_folder(kernelgate_kernels)
add_subdirectory(cpu)
add_library(kernelgate::kernels ALIAS kernelgate_kernels)
target_include_directories(kernelgate_kernels PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${KERNELGATE_GENERATED}/include>)
target_compile_features(kernelgate_kernels PUBLIC cxx_std_20)
target_link_libraries(kernelgate_kernels
  PRIVATE $<BUILD_INTERFACE:kernelgate_simd> $<INSTALL_INTERFACE:hwy::hwy> $<INSTALL_INTERFACE:OpenMP::OpenMP_CXX>)

if(KERNELGATE_HAS_NVCC)
  file(GLOB cuda_sources CONFIGURE_DEPENDS cuda/*.cu cuda/gpu/*.cu)
  kernelgate_compile_for_gpu(kernelgate_kernels ${cuda_sources})
  target_sources(kernelgate_kernels PRIVATE cuda/gpu/backend.cc)
  set_property(SOURCE cuda/gpu/backend.cc PROPERTY COMPILE_DEFINITIONS
    KERNELGATE_ARCHITECTURES=${KERNELGATE_ARCHITECTURES})
else()
  target_sources(kernelgate_kernels PRIVATE cuda/no_toolkit.cc)
  if(KERNELGATE_HAS_CUDA)
    set_property(SOURCE cuda/no_toolkit.cc PROPERTY COMPILE_DEFINITIONS
      KERNELGATE_WITHOUT_NVCC="${KERNELGATE_WITHOUT_NVCC}")
  endif()
endif()
