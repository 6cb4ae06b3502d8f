file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kernelgate_bench STATIC ${sources})
target_link_libraries(kernelgate_bench
  PUBLIC kernelgate_verify
  PRIVATE benchmark::benchmark kernelgate_simd)
if(KERNELGATE_HAS_CUDA)
  kernelgate_compile_for_gpu(kernelgate_bench cuda_probes.cu)
  set_property(SOURCE roofline.cc PROPERTY COMPILE_DEFINITIONS KERNELGATE_HAS_CUDA)
endif()
