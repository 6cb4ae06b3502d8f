include(GoogleTest)

add_library(kernelgate_test_support STATIC support/program.cc support/results.cc support/tensors.cc)
compile_by_folder(kernelgate_test_support)
optimise_at(-O1 kernelgate_test_support)
target_link_libraries(kernelgate_test_support PUBLIC kernelgate_cli GTest::gmock_main)
target_compile_definitions(kernelgate_test_support
  PUBLIC KERNELGATE_FIELD_CASES="${CMAKE_CURRENT_SOURCE_DIR}/cases"
         KERNELGATE_SOURCES="${PROJECT_SOURCE_DIR}"
  PRIVATE KERNELGATE_PROGRAM="$<TARGET_FILE:kernelgate>"
          KERNELGATE_LIBRARIES="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")

file(GLOB sources CONFIGURE_DEPENDS */*_test.cc)
list(FILTER sources EXCLUDE REGEX "/(simulator|operators|runtime)/[^/]*$")
if(NOT KERNELGATE_HAS_CUDA)
  list(FILTER sources EXCLUDE REGEX "/cuda/[^/]*$")
endif()
add_executable(kernelgate_tests ${sources})
compile_by_folder(kernelgate_tests)
target_link_libraries(kernelgate_tests PRIVATE rapidcheck nlohmann_json::nlohmann_json pugixml::pugixml
                                               OpenMP::OpenMP_CXX)
add_executable(kernelgate_allocation_test allocation_test.cc)
set_property(SOURCE reports/report_test.cc PROPERTY COMPILE_DEFINITIONS
  KERNELGATE_PAGE=$<BOOL:${KERNELGATE_PAGE}>)
set(programs kernelgate_tests kernelgate_allocation_test)

if(KERNELGATE_HAS_CUDA)
  # A program of its own, so that its kernels do not count among those that the sweep must reach.
  file(GLOB sources CONFIGURE_DEPENDS simulator/*_test.cc)
  add_executable(kernelgate_simulator_test ${sources})
  kernelgate_compile_for_simulator(kernelgate_simulator_test ../bench/cuda_probes.cu)
  target_link_libraries(kernelgate_simulator_test PRIVATE kernelgate_cuda_sim)
  list(APPEND programs kernelgate_simulator_test)
endif()

if(KERNELGATE_HAS_NVCC)
  # The stand-in's functions come first, and so replace those of the real runtime.
  add_executable(kernelgate_runtime_test runtime/runtime_test.cc runtime/stand_in.cc)
  target_link_libraries(kernelgate_runtime_test PRIVATE nlohmann_json::nlohmann_json)
  target_link_options(kernelgate_runtime_test PRIVATE
    LINKER:--allow-multiple-definition,--export-dynamic-symbol=stand_in_fault)
  foreach(kind sound faulting)
    add_library(${kind}_on_stand_in MODULE runtime/scale_plugin.c)
    target_compile_definitions(${kind}_on_stand_in PRIVATE FAULTS=$<STREQUAL:${kind},faulting>)
    target_link_libraries(${kind}_on_stand_in PRIVATE kernelgate::plugin)
    add_dependencies(kernelgate_runtime_test ${kind}_on_stand_in)
  endforeach()
  list(APPEND programs kernelgate_runtime_test)
endif()

# Each of these adds an operator, and so has to be its own worker.
glob_stems(operator_tests tests/operators/*_test.cc)
foreach(test IN LISTS operator_tests)
  add_executable(${test} operators/${test}.cc)
  list(APPEND programs ${test})
endforeach()

glob_stems(plugins tests/plugins/*.c)
foreach(plugin IN LISTS plugins)
  add_library(${plugin} MODULE plugins/${plugin}.c)
  target_link_libraries(${plugin} PRIVATE kernelgate::plugin m)
endforeach()
add_library(slowed MODULE plugins/slowed.cc ../plugin/own_kernels.cc)
set_property(SOURCE ../plugin/own_kernels.cc PROPERTY COMPILE_DEFINITIONS
  KERNELGATE_BACKEND="cpu" kernelgate_plugin=own_kernels)
link_as_own_plugin(slowed)
add_dependencies(kernelgate_tests kernelgate_product kernelgate_unfused slowed)
if(KERNELGATE_HAS_CUDA)
  kernelgate_simulated_plugin(simulated plugins/simulated.cu)
  add_dependencies(kernelgate_tests simulated)
  # nvcc builds these too, which shows that the simulator's CUB and groups are called as its are.
  foreach(plugin cub_layer_norm groups_layer_norm known_values)
    kernelgate_simulated_plugin(${plugin} plugins/${plugin}.cu plugins/layer_norm_call.cuh)
    add_dependencies(kernelgate_tests ${plugin})
    if(KERNELGATE_HAS_NVCC)
      add_library(${plugin}_on_gpu MODULE)
      set_target_properties(${plugin}_on_gpu PROPERTIES LINKER_LANGUAGE CXX)
      kernelgate_compile_for_gpu(${plugin}_on_gpu plugins/${plugin}.cu)
    endif()
  endforeach()
endif()

# Any compiler checks the fuzzer's source, and scripts/fuzz builds the program.
add_library(kernelgate_fuzz_target OBJECT fuzz/readers.cc)
target_link_libraries(kernelgate_fuzz_target PUBLIC kernelgate_verify)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_executable(kernelgate_fuzzer EXCLUDE_FROM_ALL)
  target_link_libraries(kernelgate_fuzzer PRIVATE kernelgate_fuzz_target -fsanitize=fuzzer)
endif()

foreach(program IN LISTS programs)
  target_link_libraries(${program} PRIVATE kernelgate_test_support)
  add_dependencies(${program} ${plugins})
  # A test's time goes in the libraries, and optimising its own code only slows the build.
  target_compile_options(${program} PRIVATE -O0)
  # Tests share the cores, so idle OpenMP threads must not spin. RapidCheck gets a fixed seed.
  gtest_discover_tests(${program} NO_PRETTY_VALUES DISCOVERY_TIMEOUT 60 PROPERTIES
    ENVIRONMENT OMP_WAIT_POLICY=passive
    ENVIRONMENT_MODIFICATION RC_PARAMS=set:seed=1)
endforeach()

add_executable(kernelgate_every_float every_float.cc)
target_link_libraries(kernelgate_every_float PRIVATE kernelgate::kernels kernelgate_simd)
add_test(NAME Functions.AreWithinTheirLimitsOnASampleOfAllFloats COMMAND kernelgate_every_float 1021)

add_test(NAME Program.ExitsWithItsVerdict
  COMMAND kernelgate check ${CMAKE_CURRENT_SOURCE_DIR}/cases/clip-zero.safetensors)

add_test(NAME Program.LoadsNoLibraryFromTheWorkingDirectory
  COMMAND sh -c "mkdir -p planted && cd planted && echo text >libsqlite3.so.0 && \"$0\" list" $<TARGET_FILE:kernelgate>)

add_test(NAME Install.NamesEveryMissingPackage
  COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B missing-packages -G ${CMAKE_GENERATOR} --fresh
          -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON -DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON)
set_tests_properties(Install.NamesEveryMissingPackage PROPERTIES
  PASS_REGULAR_EXPRESSION "apt-get install libhwy-dev libfmt-dev.*conda-forge libhwy fmt")
if(KERNELGATE_HAS_NVCC)
  add_test(NAME Install.GoesOnWithoutAnNvccThatRefuses
    COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B refused -G ${CMAKE_GENERATOR} --fresh
            -DKERNELGATE_HARNESS=OFF)
  set_tests_properties(Install.GoesOnWithoutAnNvccThatRefuses PROPERTIES
    ENVIRONMENT NVCC_APPEND_FLAGS=--no-such-flag
    PASS_REGULAR_EXPRESSION "Backend cuda cannot be built.*no-such-flag.*Generating done")
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT KERNELGATE_SANITIZE)
  add_test(NAME Install.ServesAnotherProject
    COMMAND ${CMAKE_COMMAND} -DBUILD=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR}
            -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/install/check.cmake)
endif()

# Under the sanitizers, the tests that reach every kernel variant stand in for these.
if(NOT KERNELGATE_SANITIZE)
  add_executable(kernelgate_sweep_digest sweep_digest.cc)
  optimise_at(-O1 kernelgate_sweep_digest)
  target_link_libraries(kernelgate_sweep_digest PRIVATE kernelgate_verify fmt::fmt)
  add_test(NAME SlowStoredSweeps.KeepTheirIdsInputsAndVerdicts WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/stored
    COMMAND sh -c "OMP_NUM_THREADS=1 \"$0\" 256 definitions/*.json | LC_ALL=C sort | diff sweep-digest.txt -"
            $<TARGET_FILE:kernelgate_sweep_digest>)
  add_test(NAME Program.PassesItsSelftestOnAnOperator COMMAND kernelgate selftest --op update_loss_scaling)
  add_test(NAME SlowQuickSweep.PassesOnAGpu COMMAND kernelgate verify --backend cuda)
  set_tests_properties(SlowQuickSweep.PassesOnAGpu PROPERTIES
    SKIP_REGULAR_EXPRESSION "backend cuda is unavailable")
endif()
