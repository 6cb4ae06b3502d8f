file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(kernelgate_cli STATIC ${sources})
target_link_libraries(kernelgate_cli
  PUBLIC kernelgate_bench
  PRIVATE kernelgate_cuda_sim kernelgate_xpu kernelgate_eigen CLI11::CLI11 fmt::fmt
          nlohmann_json::nlohmann_json)
# Slow to optimise, and run once.
set_property(SOURCE request.cc PROPERTY COMPILE_OPTIONS -O0)

add_executable(kernelgate main.cc)
add_executable(kernelgate::program ALIAS kernelgate)
target_link_libraries(kernelgate PRIVATE kernelgate_cli)
add_dependencies(kernelgate_product kernelgate)
# Where a bundle keeps the libraries.
set_target_properties(kernelgate PROPERTIES BUILD_RPATH $ORIGIN/../lib)
