file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(kernelgate_reports STATIC ${sources})
target_link_libraries(kernelgate_reports PRIVATE fmt::fmt nlohmann_json::nlohmann_json)

set(commit "")
if(EXISTS ${PROJECT_SOURCE_DIR}/.git)
  execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  # The reflog changes with every commit and checkout, and so keeps the answer current.
  execute_process(COMMAND git rev-parse --path-format=absolute --git-path logs/HEAD
                  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE reflog OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(EXISTS "${reflog}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${reflog})
  endif()
endif()
if(NOT commit)
  set(commit unknown)
endif()
set_property(SOURCE provenance.cc PROPERTY COMPILE_DEFINITIONS
  KERNELGATE_VERSION="${PROJECT_VERSION}"
  KERNELGATE_COMMIT="${commit}"
  KERNELGATE_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
