# What `cmake --install` puts in place: the library, its CMake package and, if built, the program.

include(CMakePackageConfigHelpers)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/kernelgate)

set_property(TARGET kernelgate_kernels PROPERTY EXPORT_NAME kernels)
install(TARGETS kernelgate_kernels EXPORT kernelgate INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
# The harness's own backends are not in the library.
install(DIRECTORY kernels/include/kernelgate ${KERNELGATE_GENERATED}/include/kernelgate TYPE INCLUDE
        REGEX "/(cuda_sim|eigen|xpu)\\.h$" EXCLUDE)

if(KERNELGATE_HARNESS)
  set_property(TARGET kernelgate_plugin PROPERTY EXPORT_NAME plugin)
  set_property(TARGET kernelgate PROPERTY EXPORT_NAME program)
  install(TARGETS kernelgate kernelgate_plugin EXPORT kernelgate
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY plugin/include/kernelgate TYPE INCLUDE)
endif()

configure_package_config_file(cmake/kernelgateConfig.cmake.in kernelgateConfig.cmake
                              INSTALL_DESTINATION ${package})
# A program written against one release works with every later one.
write_basic_package_version_file(kernelgateConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT kernelgate NAMESPACE kernelgate:: FILE kernelgateTargets.cmake DESTINATION ${package})
install(FILES ${PROJECT_BINARY_DIR}/kernelgateConfig.cmake
              ${PROJECT_BINARY_DIR}/kernelgateConfigVersion.cmake cmake/KernelgateTest.cmake
        DESTINATION ${package})
