add_harness_library(kernelgate_verify OPTIMISE -O1)
# These run for each element.
optimise_sources_at(-O3 sweep/patterns.cc judge/judge.cc judge/output_judge.cc execute/runner.cc
                    judge/error_group.cc judge/screen.cc judge/sampled_limit.cc
                    multi_call/mask_statistics.cc selftest/kernel_behavior.cc)
target_link_libraries(kernelgate_verify
  PUBLIC kernelgate_reference kernelgate_reports
  PRIVATE Boost::headers fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX kernelgate::plugin ${CMAKE_DL_LIBS})
