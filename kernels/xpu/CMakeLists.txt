add_harness_library(kernelgate_xpu OPTIMISE -O2)
add_library(kernelgate::xpu ALIAS kernelgate_xpu)
target_link_libraries(kernelgate_xpu PUBLIC kernelgate::kernels PRIVATE kernelgate_emulation fmt::fmt)
# The device has no f64, so none may slip into a kernel.
target_compile_options(kernelgate_xpu PRIVATE -Wdouble-promotion)
keep_quick_under_sanitizers(kernelgate_xpu)
