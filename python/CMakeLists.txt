find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS core/*.cc)
# The stable interface is used only where a wheel asks for it, as scripts/make-wheels does.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
get_target_property(nanobind_library _core LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind-static")
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(_core PRIVATE kernelgate_engine kernelgate::plugin)
# A framework in the same process has its own copies of the CUDA runtime, fmt and more.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

set(written ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT ops.pyi gate.pyi flags.json VERBATIM
  COMMAND Python::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py $<TARGET_FILE:_core> ${written}
  DEPENDS _core write_stubs.py kernelgate/_call/signatures.py kernelgate/_run/flags.py)
add_custom_target(kernelgate_python ALL DEPENDS ops.pyi gate.pyi flags.json kernelgate)

install(TARGETS _core DESTINATION kernelgate COMPONENT python)
install(FILES ${written}/ops.pyi DESTINATION kernelgate COMPONENT python)
install(FILES ${written}/gate.pyi DESTINATION kernelgate/_run COMPONENT python)
install(FILES ${written}/flags.json DESTINATION pytest_kernelgate COMPONENT python)
install(TARGETS kernelgate DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT python)
install(FILES ../plugin/include/kernelgate/plugin.h
        DESTINATION ${SKBUILD_DATA_DIR}/include/kernelgate COMPONENT python)
