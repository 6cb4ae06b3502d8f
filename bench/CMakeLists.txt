find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kernelgate_bench STATIC ${sources})
target_link_libraries(kernelgate_bench
  PUBLIC kernelgate_verify
  PRIVATE benchmark::benchmark kernelgate_simd)
