# Rivals for `./run peers`. None of this is installed.
add_library(kernelgate_add OBJECT add.cc)
target_link_libraries(kernelgate_add PRIVATE kernelgate::kernels kernelgate_simd)

add_library(kernelgate_unfused MODULE unfused.cc)
link_as_own_plugin(kernelgate_unfused)
target_link_libraries(kernelgate_unfused PRIVATE kernelgate_add)

add_executable(kernelgate_add_share add_share.cc)
target_link_libraries(kernelgate_add_share PRIVATE kernelgate_add kernelgate_bench)

find_package(dnnl 3 CONFIG QUIET HINTS ${PROJECT_BINARY_DIR}/onednn)
if(dnnl_FOUND)
  add_library(kernelgate_onednn MODULE onednn.cc onednn_activations.cc)
  # It takes OpenMP from oneDNN's own folder, and not from the compiler's.
  target_link_libraries(kernelgate_onednn PRIVATE kernelgate::plugin DNNL::dnnl gomp)
endif()
