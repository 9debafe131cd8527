pevkit_workload(counted_work stat/counted_work.c)
target_sources(workload_counted_work PRIVATE support/known_work.c)
target_include_directories(workload_counted_work PRIVATE . ${PROJECT_SOURCE_DIR}/src)

target_sources(stat.derived PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/stat/derived.c
               ${PROJECT_SOURCE_DIR}/src/cli/stat/table.c)
