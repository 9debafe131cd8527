# libpevkit: every folder of src/ except the clients of the public headers.

add_library(pevkit_common_flags INTERFACE)
target_compile_definitions(pevkit_common_flags INTERFACE _GNU_SOURCE
                           PEVKIT_VERSION="${PROJECT_VERSION}")
target_include_directories(pevkit_common_flags INTERFACE include src)
if(PEVKIT_SANITIZE)
  target_compile_options(pevkit_common_flags INTERFACE -fsanitize=${PEVKIT_SANITIZE}
                         -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(pevkit_common_flags INTERFACE -fsanitize=${PEVKIT_SANITIZE})
endif()

add_library(pevkit_source_flags INTERFACE)
target_link_libraries(pevkit_source_flags INTERFACE pevkit_common_flags)
target_compile_options(pevkit_source_flags INTERFACE -Wall -Wextra -Wconversion -Wshadow
                       -Wmissing-prototypes $<$<BOOL:${PEVKIT_WERROR}>:-Werror>)

# Anything else is loaded on first use (src/base/lazy_library.h), to keep start-up short.
set(PEVKIT_LINKED_LIBRARIES elf zstd z jansson iberty m pthread ${CMAKE_DL_LIBS})

file(GLOB_RECURSE library_sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "^src/(cli|check|papi)/")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|aarch64)$")
  list(FILTER library_sources EXCLUDE REGEX "^src/guard/")
endif()
add_library(pevkit_objects OBJECT ${library_sources})
target_link_libraries(pevkit_objects PRIVATE pevkit_source_flags)
set_target_properties(pevkit_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                      C_VISIBILITY_PRESET hidden)
target_compile_options(pevkit_objects PRIVATE -fno-semantic-interposition)
file(GLOB page_files src/export/page/*)
set_source_files_properties(src/export/html.c PROPERTIES OBJECT_DEPENDS "${page_files}"
                            COMPILE_OPTIONS -Wa,-I${PROJECT_SOURCE_DIR}/src)
# The benchmarks count this file's instructions in a guest, whose build is otherwise unoptimised.
set_source_files_properties(src/count/user_reads.c PROPERTIES COMPILE_OPTIONS -O2)

# The command and the tests link this archive, which keeps the internal names.
add_library(pevkit_internal STATIC $<TARGET_OBJECTS:pevkit_objects>)
target_link_libraries(pevkit_internal INTERFACE ${PEVKIT_LINKED_LIBRARIES})

add_library(pevkit_shared SHARED $<TARGET_OBJECTS:pevkit_objects>)
target_link_libraries(pevkit_shared PRIVATE pevkit_common_flags ${PEVKIT_LINKED_LIBRARIES})
target_include_directories(pevkit_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Regions and overflow callbacks leave handlers behind, so dlclose must not unload their code.
target_link_options(pevkit_shared PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/libpevkit.map)
set_target_properties(pevkit_shared PROPERTIES OUTPUT_NAME pevkit VERSION ${PROJECT_VERSION}
                      SOVERSION 0)

# Hidden visibility means nothing in an archive, so merge the objects and make their own names
# local. Otherwise a name such as buffer_append would clash with one of the user's.
add_custom_command(
  OUTPUT pevkit.o
  COMMAND ${CMAKE_LINKER} -r -o pevkit.o $<TARGET_OBJECTS:pevkit_objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden --wildcard --keep-global-symbol=pevkit_* pevkit.o
  DEPENDS pevkit_objects $<TARGET_OBJECTS:pevkit_objects>
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(pevkit_static STATIC ${PROJECT_BINARY_DIR}/pevkit.o)
target_link_libraries(pevkit_static INTERFACE ${PEVKIT_LINKED_LIBRARIES})
target_include_directories(pevkit_static INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(pevkit_static PROPERTIES OUTPUT_NAME pevkit LINKER_LANGUAGE C)

# The same names as in the installed package, for add_subdirectory and FetchContent.
set_target_properties(pevkit_shared PROPERTIES EXPORT_NAME pevkit)
add_library(pevkit::pevkit ALIAS pevkit_shared)
add_library(pevkit::pevkit_static ALIAS pevkit_static)
