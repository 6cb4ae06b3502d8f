cmake_minimum_required(VERSION 3.25)
project(kernelgate VERSION 0.1.0 LANGUAGES CXX)

option(KERNELGATE_HARNESS "Build the kernelgate program as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(KERNELGATE_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(KERNELGATE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/BuildSettings.cmake)

add_subdirectory(kernels)
if(KERNELGATE_HARNESS)
  add_subdirectory(kernels/eigen)
  add_subdirectory(reference)
endif()
