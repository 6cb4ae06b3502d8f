add_harness_library(kernelgate_reference OPTIMISE -O2)
# Apart from their folder, these two compile beside each other.
set_property(SOURCE graph/primitives.cc rules/matrix.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
keep_quick_under_sanitizers(kernelgate_reference)
target_link_libraries(kernelgate_reference
  PUBLIC kernelgate::kernels
  PRIVATE Boost::headers Eigen3::Eigen fmt::fmt OpenMP::OpenMP_CXX)
