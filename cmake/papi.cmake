# libpapi: PAPI's interface on pevkit, built only where PAPI's header is installed.

set(papi_folder ${CMAKE_INSTALL_LIBDIR}/pevkit/papi)
cmake_path(ABSOLUTE_PATH papi_folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE
           full_papi_folder)
file(RELATIVE_PATH papi_from_command ${CMAKE_INSTALL_FULL_BINDIR} ${full_papi_folder})
set_property(SOURCE src/cli/papi_command.c PROPERTY COMPILE_DEFINITIONS
             PAPI_INSTALLED_FOLDER="${papi_from_command}")

find_path(PEVKIT_PAPI_INCLUDE_DIR papi.h DOC "The folder of papi.h, or OFF for no libpapi")
if(NOT PEVKIT_PAPI_INCLUDE_DIR)
  message(STATUS "papi.h was not found, so libpapi will not be built")
  return()
endif()
set(papi_header ${PEVKIT_PAPI_INCLUDE_DIR}/papi.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${papi_header})
file(STRINGS ${papi_header} papi_version REGEX "^#define[ \t]+PAPI_VERSION[ \t]")
string(REGEX REPLACE ".*\\( *([0-9]+), *([0-9]+),.*" "\\1.\\2" papi_version "${papi_version}")
if(NOT papi_version MATCHES "^7\\.")
  message(STATUS "${papi_header} is not PAPI 7's, so libpapi will not be built")
  return()
endif()

file(GLOB papi_sources CONFIGURE_DEPENDS src/papi/*.c)
add_library(pevkit_papi_objects OBJECT ${papi_sources})
target_link_libraries(pevkit_papi_objects PRIVATE pevkit_source_flags)
target_include_directories(pevkit_papi_objects SYSTEM PRIVATE ${PEVKIT_PAPI_INCLUDE_DIR})
target_compile_options(pevkit_papi_objects PRIVATE -fno-semantic-interposition)
set_target_properties(pevkit_papi_objects PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(pevkit_papi SHARED $<TARGET_OBJECTS:pevkit_papi_objects>)
# The part of libpevkit that it uses is linked in: one file to load, and direct calls.
target_link_libraries(pevkit_papi PRIVATE pevkit_common_flags pevkit_internal)
target_include_directories(pevkit_papi SYSTEM INTERFACE ${PEVKIT_PAPI_INCLUDE_DIR})
target_link_options(pevkit_papi PRIVATE LINKER:--as-needed LINKER:-z,nodelete
                    LINKER:-Bsymbolic-functions
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/libpapi.map)
set_target_properties(pevkit_papi PROPERTIES OUTPUT_NAME papi SOVERSION ${papi_version}
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/papi)
# The benchmarks count this file's instructions in a guest, whose build is otherwise unoptimised.
set_source_files_properties(src/papi/counting.c PROPERTIES COMPILE_OPTIONS -O2)
add_dependencies(pevkit pevkit_papi)

install(TARGETS pevkit_papi LIBRARY DESTINATION ${papi_folder})
configure_file(cmake/pevkit-papi.pc.in pevkit-papi.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pevkit-papi.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
