# An operator's file holds its code for one SIMD target, and is compiled through
# for_each_target.cc.in. Reading Highway three times takes as long as a small kernel does, so files
# go in three groups: those that share the loops over a matrix, those that share kernels/math, and
# the rest.

file(GLOB sources CONFIGURE_DEPENDS *.cc)
set(groups "")
foreach(file IN LISTS KERNELGATE_cpu_FILES)
  list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/${file}.cc)
  file(STRINGS ${file}.cc matrix_loops REGEX "#include .*(layer_norm|columns).*-inl\\.h")
  file(STRINGS ${file}.cc math REGEX "#include .*(math|exponentials)-inl\\.h")
  if(NOT KERNELGATE_UNITY)
    set(group ${file})
  elseif(matrix_loops)
    set(group matrices)
  elseif(math)
    set(group math)
  else()
    set(group others)
  endif()
  list(APPEND groups ${group})
  string(APPEND includes_of_${group} "#include \"kernels/cpu/${file}.cc\"\n")
  string(APPEND definitions_of_${group} "KERNELGATE_EACH(${file})\n")
endforeach()

list(REMOVE_DUPLICATES groups)
foreach(group IN LISTS groups)
  set(includes "${includes_of_${group}}")
  set(definitions "${definitions_of_${group}}")
  configure_file(for_each_target.cc.in ${KERNELGATE_GENERATED}/cpu_kernels/${group}.cc @ONLY)
  target_sources(kernelgate_kernels PRIVATE ${KERNELGATE_GENERATED}/cpu_kernels/${group}.cc)
endforeach()
target_sources(kernelgate_kernels PRIVATE ${sources})
