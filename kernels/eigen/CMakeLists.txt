# As a peer, it gets all the optimisation that our own kernels do.
add_harness_library(kernelgate_eigen OPTIMISE -O3)
add_library(kernelgate::eigen ALIAS kernelgate_eigen)
target_link_libraries(kernelgate_eigen PUBLIC kernelgate::kernels PRIVATE Eigen3::Eigen)
# By default Eigen's vector square root is an estimate, and wrong for subnormals and infinity.
target_compile_definitions(kernelgate_eigen PRIVATE EIGEN_FAST_MATH=0)
