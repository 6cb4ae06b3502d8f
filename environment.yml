# All that the build and the tests need, for a machine without apt or root. docs/install.md has the
# commands.
name: kernelgate
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - libhwy
  - eigen
  - libboost-devel
  - cli11
  - nlohmann_json
  - fmt
  - benchmark
  - dlpack
  - libsqlite
  - pugixml
  - gtest
  - gmock
  - rapidcheck
  - python>=3.11
  - pip
