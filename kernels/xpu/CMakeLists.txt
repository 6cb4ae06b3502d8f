file(GLOB sources CONFIGURE_DEPENDS *.cc emulator/*.cc)
add_library(kernelgate_xpu STATIC ${sources})
add_library(kernelgate::xpu ALIAS kernelgate_xpu)
target_link_libraries(kernelgate_xpu PUBLIC kernelgate::kernels PRIVATE kernelgate_emulation fmt::fmt)
# The device has no f64, so none may slip into a kernel.
target_compile_options(kernelgate_xpu PRIVATE -Wdouble-promotion)
