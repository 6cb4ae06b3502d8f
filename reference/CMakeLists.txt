add_harness_library(kernelgate_reference OPTIMISE -O2)
target_link_libraries(kernelgate_reference PUBLIC kernelgate::kernels PRIVATE Boost::headers)
