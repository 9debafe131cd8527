# The simulation drives the command's own logic, with made-up runs in place of processes.
foreach(name analysis experiment gate results statistics)
  target_sources(compare.simulation PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/compare/${name}.c)
endforeach()
target_sources(compare.statistics PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/compare/statistics.c)

if(NOT CMAKE_CROSSCOMPILING)
  add_executable(region_work compare/region_work.c support/known_work.c)
  target_include_directories(region_work PRIVATE .)
  target_link_libraries(region_work PRIVATE pevkit_shared pevkit_common_flags)
  set_target_properties(region_work PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PEVKIT_WORKLOAD_DIR})
  add_dependencies(workloads region_work)
endif()
