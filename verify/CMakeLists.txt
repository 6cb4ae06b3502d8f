file(GLOB sources CONFIGURE_DEPENDS *.cc */*.cc)
add_library(kernelgate_verify STATIC ${sources})
target_link_libraries(kernelgate_verify
  PUBLIC kernelgate_reference kernelgate_reports
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX kernelgate::plugin ${CMAKE_DL_LIBS})
