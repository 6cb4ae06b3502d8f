# How the harness's libraries are compiled. A first run waits for them, and most of their code runs
# once for each case or less.

# Takes a target whose sources are compiled a folder at a time, so that headers are read and
# templates instantiated once for each. Names in anonymous namespaces must then differ in a folder.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KERNELGATE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()

# Sets a release build's optimisation level. Other builds keep their own.
function(optimise_at level target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:${level}>)
endfunction()

# For a library in which the tests spend their time. The others compile faster, and run more slowly.
function(keep_quick_under_sanitizers target)
  if(KERNELGATE_SANITIZE)
    target_compile_options(${target} PRIVATE -O1
      $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=7000>)
  endif()
endfunction()

# Sets that level for single files, which are then compiled apart from their folders.
function(optimise_sources_at level)
  set_property(SOURCE ${ARGN} PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:${level}>)
endfunction()

# A static library of the sources in this folder and below, without those that match `EXCEPT`.
function(add_harness_library target)
  cmake_parse_arguments(PARSE_ARGV 1 given "" "EXCEPT;OPTIMISE" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  if(given_EXCEPT)
    list(FILTER sources EXCLUDE REGEX "${given_EXCEPT}")
  endif()
  add_library(${target} STATIC ${sources})
  compile_by_folder(${target})
  optimise_at("${given_OPTIMISE}" ${target})
endfunction()
