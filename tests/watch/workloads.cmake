foreach(name linked plugin)
  add_library(watched_${name} SHARED watch/library.c)
  target_compile_definitions(watched_${name} PRIVATE COUNTER=${name}_counter BUMP=${name}_bump)
  target_compile_options(watched_${name} PRIVATE -O2 -g)
  set_target_properties(watched_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PEVKIT_WORKLOAD_DIR})
  add_dependencies(workloads watched_${name})
endforeach()
pevkit_workload(watched watch/watched.c LINK watched_linked ${CMAKE_DL_LIBS})
set_target_properties(workload_watched PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
add_dependencies(workload_watched watched_plugin)
pevkit_workload(racers watch/racers.c)

# Their system-wide watches take a debug register from every other test.
set_tests_properties(watch.scenarios check.verdicts PROPERTIES RUN_SERIAL ON)
