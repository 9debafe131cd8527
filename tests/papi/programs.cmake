# What the tests of libpapi link.

set(linked_tests papi.derived papi.presets papi.sets papi.queries)
if(NOT TARGET pevkit_papi)
  foreach(name IN LISTS linked_tests ITEMS papi.examples papi.programs)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    set_tests_properties(${name} PROPERTIES DISABLED ON)
  endforeach()
  return()
endif()

# From an archive, a test can take the library with a preset table of its own.
add_library(papi_archive STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:pevkit_papi_objects>)
target_link_libraries(papi_archive INTERFACE pevkit_internal)
target_include_directories(papi_archive SYSTEM INTERFACE ${PEVKIT_PAPI_INCLUDE_DIR})
target_link_libraries(papi.derived PRIVATE papi_archive test_open_hook)
target_link_libraries(papi.presets PRIVATE papi_archive pfm)
target_link_libraries(papi.sets PRIVATE pevkit_papi)
target_link_libraries(papi.queries PRIVATE pevkit_papi)

add_dependencies(papi.programs pevkit)
add_dependencies(papi.examples pevkit)
target_compile_definitions(papi.programs PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}"
                           LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}")

if(NOT CMAKE_CROSSCOMPILING)
  pevkit_workload(papi_region_user "papi/region_user.c;support/known_work.c" LINK papi)
  target_include_directories(workload_papi_region_user PRIVATE . ${PROJECT_SOURCE_DIR}/src)
  add_dependencies(papi.programs workload_papi_region_user)
endif()
