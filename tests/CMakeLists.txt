find_package(GTest REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_library(kernelgate_test_support STATIC support/program.cc support/tensors.cc)
target_link_libraries(kernelgate_test_support PUBLIC kernelgate_cli GTest::gmock_main)
target_compile_definitions(kernelgate_test_support
  PUBLIC KERNELGATE_FIELD_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases")

file(GLOB sources CONFIGURE_DEPENDS */*_test.cc)
add_executable(kernelgate_tests ${sources})
target_link_libraries(kernelgate_tests PRIVATE rapidcheck nlohmann_json::nlohmann_json)
add_executable(kernelgate_allocation_test allocation_test.cc)

foreach(program kernelgate_tests kernelgate_allocation_test)
  target_link_libraries(${program} PRIVATE kernelgate_test_support)
  # A test's time goes in the libraries, and optimising its own code only slows the build.
  target_compile_options(${program} PRIVATE -O0)
  # Tests share the cores, so idle OpenMP threads must not spin. RapidCheck gets a fixed seed.
  gtest_discover_tests(${program} NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES
    ENVIRONMENT OMP_WAIT_POLICY=passive
    ENVIRONMENT_MODIFICATION RC_PARAMS=set:seed=1)
endforeach()

add_test(NAME Program.ExitsWithItsVerdict
  COMMAND kernelgate check ${CMAKE_CURRENT_SOURCE_DIR}/cases/clip-zero.safetensors)
