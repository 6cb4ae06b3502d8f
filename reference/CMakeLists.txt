file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kernelgate_reference STATIC ${sources})
target_link_libraries(kernelgate_reference PUBLIC kernelgate::kernels PRIVATE Boost::headers)
