# The pevkit command.

# Apart from main and the checks, so that the fuzz targets can link the same objects.
file(GLOB_RECURSE cli_sources RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS src/cli/*.c)
list(REMOVE_ITEM cli_sources src/cli/main.c)
add_library(pevkit_cli_objects OBJECT ${cli_sources})
target_link_libraries(pevkit_cli_objects PRIVATE pevkit_source_flags)

file(GLOB_RECURSE check_sources CONFIGURE_DEPENDS src/check/*.c)
add_executable(pevkit src/cli/main.c ${check_sources})
target_link_libraries(pevkit PRIVATE pevkit_cli_objects pevkit_source_flags pevkit_internal)
target_link_options(pevkit PRIVATE LINKER:--as-needed)
