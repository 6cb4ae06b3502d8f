file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kernelgate_eigen STATIC ${sources})
add_library(kernelgate::eigen ALIAS kernelgate_eigen)
target_link_libraries(kernelgate_eigen PUBLIC kernelgate::kernels PRIVATE Eigen3::Eigen)
# By default Eigen's vector square root is an estimate, and wrong for subnormals and infinity.
target_compile_definitions(kernelgate_eigen PRIVATE EIGEN_FAST_MATH=0)
