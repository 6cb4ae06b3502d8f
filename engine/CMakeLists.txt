add_harness_library(kernelgate_engine OPTIMISE -Og)
target_link_libraries(kernelgate_engine
  PUBLIC kernelgate_bench
  PRIVATE kernelgate_cuda_sim kernelgate_xpu kernelgate_eigen fmt::fmt OpenMP::OpenMP_CXX)
