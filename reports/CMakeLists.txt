add_harness_library(kernelgate_reports OPTIMISE -Og EXCEPT "/(no_)?page\\.cc$")
target_link_libraries(kernelgate_reports
  PRIVATE Boost::headers fmt::fmt nlohmann_json::nlohmann_json pugixml::pugixml
          $<IF:$<TARGET_EXISTS:SQLite3::SQLite3>,SQLite3::SQLite3,SQLite::SQLite3>)

macro(embed variable path)
  file(READ ${path} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endmacro()
if(KERNELGATE_PAGE)
  embed(template render/page/page.mustache)
  embed(table render/page/table.mustache)
  embed(style render/page/page.css)
  embed(script render/page/page.js)
  embed(chart_js ${KERNELGATE_CHART_JS})
  embed(chart_js_licence ${KERNELGATE_CHART_JS_LICENCE})
  configure_file(render/page/assets.cc.in assets.cc @ONLY)
  set(assets ${CMAKE_CURRENT_BINARY_DIR}/assets.cc)
  set_property(SOURCE ${assets} PROPERTY COMPILE_OPTIONS -Wno-overlength-strings)
  target_sources(kernelgate_reports PRIVATE render/page/page.cc ${assets})
  target_include_directories(kernelgate_reports SYSTEM PRIVATE ${MUSTACHE_INCLUDE_DIR})
else()
  target_sources(kernelgate_reports PRIVATE render/page/no_page.cc)
endif()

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
set_property(SOURCE model/provenance.cc PROPERTY COMPILE_DEFINITIONS
  KERNELGATE_VERSION="${PROJECT_VERSION}"
  KERNELGATE_COMMIT="${commit}"
  KERNELGATE_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
