add_harness_library(kernelgate_emulation OPTIMISE -O2)
target_link_libraries(kernelgate_emulation PUBLIC Boost::headers PRIVATE Boost::context)
keep_quick_under_sanitizers(kernelgate_emulation)
