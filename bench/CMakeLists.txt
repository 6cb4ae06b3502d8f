add_harness_library(kernelgate_bench OPTIMISE -Og EXCEPT "/peers/[^/]*$|/host_probes")
# The roofline is only as fast as its probes.
target_sources(kernelgate_bench PRIVATE host_probes.cc)
optimise_sources_at(-O3 host_probes.cc)
target_link_libraries(kernelgate_bench
  PUBLIC kernelgate_verify
  PRIVATE benchmark::benchmark kernelgate_simd)
if(KERNELGATE_HAS_NVCC)
  kernelgate_compile_for_gpu(kernelgate_bench cuda_probes.cu)
  target_compile_definitions(kernelgate_bench PRIVATE KERNELGATE_HAS_NVCC)
endif()
