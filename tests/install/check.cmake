# Installs the build in BUILD, moves the installation, and builds and tests a user's project on it.
set(work ${BUILD}/install-test)
file(REMOVE_RECURSE ${work})

function(step)
  execute_process(COMMAND ${ARGV} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

step(${CMAKE_COMMAND} --install ${BUILD} --prefix ${work}/first)
file(RENAME ${work}/first ${work}/moved)
step(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR} -B ${work}/user -G ${GENERATOR}
     -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_PREFIX_PATH=${work}/moved)
step(${CMAKE_COMMAND} --build ${work}/user)
step(${CMAKE_CTEST_COMMAND} --test-dir ${work}/user --output-on-failure --no-tests=error)

if(EXISTS ${work}/moved/bin/kernelgate-simcc)
  step(${work}/moved/bin/kernelgate-simcc ${CMAKE_CURRENT_LIST_DIR}/../../examples/layer_norm_plugin.cu
       ${work}/simulated.so)
  step(${work}/moved/bin/kernelgate verify --plugin ${work}/simulated.so --profile smoke --shape 5x131)
endif()
