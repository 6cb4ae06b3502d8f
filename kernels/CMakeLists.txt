find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED)

# For sources that Highway compiles once per target: AVX-512, AVX2 and the portable fallback.
add_library(kernelgate_simd INTERFACE)
target_link_libraries(kernelgate_simd INTERFACE hwy::hwy OpenMP::OpenMP_CXX)
target_compile_definitions(kernelgate_simd INTERFACE
  HWY_COMPILE_ALL_ATTAINABLE
  "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_EMU128|HWY_SCALAR)")

file(GLOB sources CONFIGURE_DEPENDS core/*.cc ops/*.cc cpu/*.cc)
add_library(kernelgate_kernels STATIC ${sources})
add_library(kernelgate::kernels ALIAS kernelgate_kernels)
target_include_directories(kernelgate_kernels PUBLIC include)
target_compile_features(kernelgate_kernels PUBLIC cxx_std_20)
target_link_libraries(kernelgate_kernels PRIVATE kernelgate_simd)
