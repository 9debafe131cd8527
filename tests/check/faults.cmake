# The library that injects faults into the conformance suite.

if(NOT CMAKE_CROSSCOMPILING)
  add_library(injected_faults MODULE check/faults.c)
  target_compile_definitions(injected_faults PRIVATE _GNU_SOURCE)
  set_target_properties(injected_faults PROPERTIES PREFIX ""
                        LIBRARY_OUTPUT_DIRECTORY ${PEVKIT_WORKLOAD_DIR})
  add_dependencies(workloads injected_faults)
endif()
