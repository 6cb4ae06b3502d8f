# A user's project, with the programs of the release. Install.* builds it against an installation
# that has been moved.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES C CXX)

# The library may need none of the harness's packages.
foreach(package Boost Eigen3 CLI11 nlohmann_json fmt benchmark SQLite3 pugixml)
  set(CMAKE_DISABLE_FIND_PACKAGE_${package} ON)
endforeach()
find_package(kernelgate 0.1 REQUIRED)
enable_testing()

add_executable(layer_norm ../release/layer_norm.cc)
target_link_libraries(layer_norm PRIVATE kernelgate::kernels)
add_test(NAME layer_norm COMMAND layer_norm)
set_tests_properties(layer_norm PROPERTIES PASS_REGULAR_EXPRESSION "^-2.68327 ")

add_library(mine MODULE ../release/layer_norm_plugin.c)
target_link_libraries(mine PRIVATE kernelgate::plugin m)
kernelgate_add_test(NAME gate PLUGIN mine ARGS --profile smoke)
