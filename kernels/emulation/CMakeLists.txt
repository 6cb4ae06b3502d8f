file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kernelgate_emulation STATIC ${sources})
target_link_libraries(kernelgate_emulation PRIVATE Boost::context)
