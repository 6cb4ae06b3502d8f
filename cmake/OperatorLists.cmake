# Writes the lists of operators from the files that exist. A list is lists/NAME.inc, with a line
# KERNELGATE_EACH(item) for each item.

function(write_list name)
  set(items ${ARGN})
  list(SORT items)
  list(TRANSFORM items REPLACE ".+" "KERNELGATE_EACH(\\0)\n")
  string(JOIN "" lines ${items})
  file(CONFIGURE OUTPUT ${KERNELGATE_GENERATED}/lists/${name}.inc CONTENT "${lines}")
endfunction()

# Sets `variable` to the names, without folder or extension, of the files that match `pattern`.
function(glob_stems variable pattern)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern})
  list(TRANSFORM files REPLACE ".*/([^/.]+)\\.[a-z]+$" "\\1")
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

block()
  # The library's operators are those whose NAME_schema() a public header declares.
  glob_stems(headers kernels/include/kernelgate/ops/*.h)
  set(schemas "")
  set(operator_headers "")
  foreach(header IN LISTS headers)
    set(path ${PROJECT_SOURCE_DIR}/kernels/include/kernelgate/ops/${header}.h)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} text)
    string(REGEX MATCHALL "const Schema& [a-z0-9_]+_schema" declared "${text}")
    list(TRANSFORM declared REPLACE "const Schema& (.+)_schema" "\\1")
    list(APPEND schemas ${declared})
    string(APPEND operator_headers "#include \"kernelgate/ops/${header}.h\"\n")
  endforeach()
  write_list(schemas ${schemas})
  configure_file(cmake/kernelgate.h.in ${KERNELGATE_GENERATED}/include/kernelgate/kernelgate.h @ONLY)

  # A backend's file that is named after an operator defines add_NAME.
  list(JOIN schemas "|" any_operator)
  foreach(backend cpu cuda eigen xpu)
    glob_stems(files kernels/${backend}/*.c[cu])
    list(FILTER files INCLUDE REGEX "^(${any_operator})$")
    write_list(${backend}_kernels ${files})
    set(KERNELGATE_${backend}_FILES ${files} PARENT_SCOPE)
  endforeach()

  # So does every source file of verify/operators.
  glob_stems(files verify/operators/*.cc)
  write_list(verify_ops ${files})
endblock()
