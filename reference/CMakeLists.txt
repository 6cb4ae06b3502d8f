add_harness_library(kernelgate_reference OPTIMISE -O2)
# Apart from their folder, the first three compile beside each other. The others include themselves.
set_property(SOURCE graph/primitives.cc graph/estimate.cc rules/matrix.cc rules/vector_product.cc numbers/philox_sums.cc
             PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
keep_quick_under_sanitizers(kernelgate_reference)
target_link_libraries(kernelgate_reference
  PUBLIC kernelgate::kernels
  PRIVATE Boost::headers Eigen3::Eigen fmt::fmt kernelgate_simd)
# The loops of vectorised.h and sampling/deviations.h ask for vectors. A branch fits in those only if
# both its sides may be computed, which changes no value.
target_compile_options(kernelgate_reference
  PUBLIC "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd;-fno-trapping-math>")
