add_harness_library(kernelgate_cli OPTIMISE -O0 EXCEPT "/main\\.cc$")
target_link_libraries(kernelgate_cli PUBLIC kernelgate_engine PRIVATE CLI11::CLI11 fmt::fmt)

add_executable(kernelgate main.cc)
add_executable(kernelgate::program ALIAS kernelgate)
target_link_libraries(kernelgate PRIVATE kernelgate_cli)
add_dependencies(kernelgate_product kernelgate)
# To make room for another path at installation, CMake would add an empty entry, which means the
# working directory.
set_target_properties(kernelgate PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
if(NOT SKBUILD)
  # Where a bundle keeps the libraries.
  set_target_properties(kernelgate PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
endif()
