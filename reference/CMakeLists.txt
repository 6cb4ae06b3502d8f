add_harness_library(kernelgate_reference OPTIMISE -O2)
# Apart from their folder, the first two compile beside each other. The third includes itself.
set_property(SOURCE graph/primitives.cc rules/matrix.cc rules/vector_product.cc
             PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
keep_quick_under_sanitizers(kernelgate_reference)
target_link_libraries(kernelgate_reference
  PUBLIC kernelgate::kernels
  PRIVATE Boost::headers Eigen3::Eigen fmt::fmt kernelgate_simd)
# The loops of sampling/deviations.h ask for vectors.
target_compile_options(kernelgate_reference INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)
