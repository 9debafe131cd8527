# Each tests/AREA/test_NAME.c is a cmocka program, the CTest test AREA.NAME.
# Each tests/workloads/NAME.c is a program for them to measure. Workloads that need other flags,
# and tests that need more than one file, are declared in a tests/AREA/*.cmake.

set(PEVKIT_WORKLOAD_DIR ${PROJECT_BINARY_DIR}/workloads)
file(MAKE_DIRECTORY ${PEVKIT_WORKLOAD_DIR})
add_custom_target(workloads ALL)

# Workloads get no sanitizers, and the same optimisation in every build type.
function(pevkit_workload name source)
  cmake_parse_arguments(arg "" "" "FLAGS;LINK" ${ARGN})
  add_executable(workload_${name} ${source})
  target_compile_definitions(workload_${name} PRIVATE _GNU_SOURCE)
  target_compile_options(workload_${name} PRIVATE -O2 -g ${arg_FLAGS})
  target_link_libraries(workload_${name} PRIVATE pthread ${arg_LINK})
  set_target_properties(workload_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PEVKIT_WORKLOAD_DIR})
  add_dependencies(workloads workload_${name})
endfunction()

file(GLOB workload_sources CONFIGURE_DEPENDS workloads/*.c)
foreach(source IN LISTS workload_sources)
  cmake_path(GET source STEM name)
  pevkit_workload(${name} ${source})
endforeach()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_compile_options(test_support PUBLIC -O1 -fno-var-tracking)
# Every test program links most of the library, which mold does several times faster.
find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  target_link_options(test_support INTERFACE -fuse-ld=mold)
endif()
target_link_libraries(test_support PUBLIC pevkit_common_flags pevkit_internal cmocka)

file(GLOB test_sources CONFIGURE_DEPENDS */test_*.c)
foreach(source IN LISTS test_sources)
  string(REGEX REPLACE ".*/([^/]+)/test_([^/]+)\\.c$" "\\1.\\2" name ${source})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT
                       PEVKIT_SOURCE_DIR=${PROJECT_SOURCE_DIR})
endforeach()

file(GLOB extra_declarations CONFIGURE_DEPENDS */*.cmake)
foreach(declaration IN LISTS extra_declarations)
  include(${declaration})
endforeach()
