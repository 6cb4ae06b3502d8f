# Finds all that this build needs, and names every missing package in one message.

# conda's compiler must get conda's libraries, even where the system has its own.
set(conda "$ENV{CONDA_PREFIX}")
cmake_path(IS_PREFIX conda "${CMAKE_CXX_COMPILER}" has_conda_compiler)
if(conda AND has_conda_compiler)
  list(APPEND CMAKE_PREFIX_PATH ${conda})
endif()

set(missing_from_apt "")
set(missing_from_conda "")

# Takes the name of a variable that is true if it was found, then its Debian and conda-forge packages.
macro(require found debian conda)
  if(NOT ${found})
    list(APPEND missing_from_apt ${debian})
    list(APPEND missing_from_conda ${conda})
  endif()
endmacro()

# The same for a CMake package. Further arguments are for find_package.
macro(require_package name debian conda)
  find_package(${name} ${ARGN} QUIET)
  require(${name}_FOUND "${debian}" "${conda}")
endmacro()

require_package(hwy libhwy-dev libhwy)
require_package(OpenMP g++ cxx-compiler COMPONENTS CXX)

if(KERNELGATE_HARNESS)
  require_package(Boost "libboost-dev;libboost-context-dev" libboost-devel 1.74 CONFIG COMPONENTS context)
  require_package(Eigen3 libeigen3-dev eigen NO_MODULE)
  require_package(CLI11 libcli11-dev cli11)
  require_package(nlohmann_json nlohmann-json3-dev nlohmann_json)
  require_package(fmt libfmt-dev fmt)
  require_package(benchmark libbenchmark-dev benchmark)
  require_package(SQLite3 libsqlite3-dev libsqlite)
  require_package(pugixml libpugixml-dev pugixml)
  find_path(DLPACK_INCLUDE_DIR dlpack/dlpack.h)
  require(DLPACK_INCLUDE_DIR libdlpack-dev dlpack)
endif()

if(KERNELGATE_HARNESS AND KERNELGATE_PAGE)
  find_path(MUSTACHE_INCLUDE_DIR kainjow/mustache.hpp)
  find_file(KERNELGATE_CHART_JS share/javascript/chart.js/chart.min.js
            PATHS ${CMAKE_SYSTEM_PREFIX_PATH} DOC "Chart.js 3, for the report's page")
  find_file(KERNELGATE_CHART_JS_LICENCE share/doc/libjs-chart.js/copyright
            PATHS ${CMAKE_SYSTEM_PREFIX_PATH} DOC "The licence of Chart.js")
  require(MUSTACHE_INCLUDE_DIR libkainjow-mustache-dev "")
  require(KERNELGATE_CHART_JS libjs-chart.js "")
  require(KERNELGATE_CHART_JS_LICENCE libjs-chart.js "")
endif()

if(KERNELGATE_HARNESS AND KERNELGATE_TESTS)
  require_package(GTest "libgtest-dev;libgmock-dev" "gtest;gmock" CONFIG)
  require_package(rapidcheck librapidcheck-dev rapidcheck)
endif()

if(SKBUILD)
  require_package(Python python3-dev python COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()

if(missing_from_apt)
  list(REMOVE_DUPLICATES missing_from_apt)
  list(JOIN missing_from_apt " " packages)
  set(advice "On Debian or Ubuntu:\n  apt-get install ${packages}\n")
  if(missing_from_conda)
    list(JOIN missing_from_conda " " packages)
    string(APPEND advice "Without root:\n  conda install -c conda-forge ${packages}\n")
  endif()
  if(missing_from_apt MATCHES "mustache|chart")
    string(APPEND advice "Mustache and Chart.js are for the report's HTML page. To build without it:\n"
                         "  export CMAKE_ARGS=-DKERNELGATE_PAGE=OFF   # for pip; give cmake that flag itself\n")
  endif()
  message(FATAL_ERROR "kernelgate needs system packages that are missing. ${advice}")
endif()
