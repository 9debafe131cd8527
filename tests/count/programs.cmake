# Programs that link the shared library, as its users do.

function(pevkit_client name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE pevkit_shared pevkit_common_flags)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PEVKIT_WORKLOAD_DIR})
  add_dependencies(workloads ${name})
endfunction()

pevkit_client(count_loop ${PROJECT_SOURCE_DIR}/examples/count_loop.c)
if(NOT CMAKE_CROSSCOMPILING)
  pevkit_client(region_example ${PROJECT_SOURCE_DIR}/examples/regions.c)
  pevkit_client(region_program count/region_program.c support/known_work.c)
  target_include_directories(region_program PRIVATE .)
  target_compile_options(region_program PRIVATE -fopenmp)
  target_link_options(region_program PRIVATE -fopenmp)
endif()
