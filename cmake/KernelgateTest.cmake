# kernelgate_add_test(NAME <name> [PLUGIN <target or file>] [BASELINE <file>] [SHARDS <count>]
#                     [ARGS <more flags for verify>...])
#
# Registers the gate with CTest: a test for each shard, and one that merges their results and writes
# the reports to <build folder>/<name>/. The program is kernelgate::program if there is one, and
# otherwise KERNELGATE_PROGRAM, which is looked for on the PATH.
function(kernelgate_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 gate "" "NAME;PLUGIN;BASELINE;SHARDS" ARGS)
  if(NOT DEFINED gate_SHARDS)
    set(gate_SHARDS 1)
  endif()
  if(NOT DEFINED gate_NAME OR DEFINED gate_UNPARSED_ARGUMENTS OR gate_KEYWORDS_MISSING_VALUES
     OR NOT gate_SHARDS MATCHES "^[1-9][0-9]*$")
    list(JOIN ARGV " " given)
    message(FATAL_ERROR "kernelgate_add_test takes NAME <name> [PLUGIN <target or file>] "
                        "[BASELINE <file>] [SHARDS <count>] [ARGS <flag>...], and not: ${given}")
  endif()

  if(TARGET kernelgate::program)
    set(program $<TARGET_FILE:kernelgate::program>)
  else()
    find_program(KERNELGATE_PROGRAM kernelgate REQUIRED)
    set(program ${KERNELGATE_PROGRAM})
  endif()
  if(TARGET "${gate_PLUGIN}")
    list(APPEND gate_ARGS --plugin $<TARGET_FILE:${gate_PLUGIN}>)
  elseif(DEFINED gate_PLUGIN)
    cmake_path(ABSOLUTE_PATH gate_PLUGIN BASE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    list(APPEND gate_ARGS --plugin ${gate_PLUGIN})
  endif()
  if(DEFINED gate_BASELINE)
    cmake_path(ABSOLUTE_PATH gate_BASELINE)
    list(APPEND gate_ARGS --baseline ${gate_BASELINE})
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${gate_NAME})
  file(MAKE_DIRECTORY ${folder})
  # A shard that ends without results must not leave an earlier run's to be reported as its own.
  set(remove_stale
    [[(cd "${0%/*}" && rm -f "$0" report.json index.html summary.md junit.xml *.csv) && exec "$@"]])
  set(shards "")
  set(results "")
  foreach(index RANGE 1 ${gate_SHARDS})
    add_test(NAME ${gate_NAME}.verify/${index}
      COMMAND sh -c "${remove_stale}" ${folder}/shard-${index}.json
              ${program} verify ${gate_ARGS} --shard ${index}/${gate_SHARDS}
              --json ${folder}/shard-${index}.json --failures ${folder}/failures)
    list(APPEND shards ${gate_NAME}.verify/${index})
    list(APPEND results ${folder}/shard-${index}.json)
  endforeach()
  add_test(NAME ${gate_NAME}.report COMMAND ${program} report ${results} --out ${folder})
  # As a fixture, a shard that failed would stop the report that explains it.
  set_tests_properties(${gate_NAME}.report PROPERTIES DEPENDS "${shards}")
  set_tests_properties(${shards} ${gate_NAME}.report PROPERTIES LABELS kernelgate)
endfunction()
