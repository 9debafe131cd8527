# The pevkit command.

file(GLOB_RECURSE command_sources CONFIGURE_DEPENDS src/cli/*.c src/check/*.c)
add_executable(pevkit ${command_sources})
target_link_libraries(pevkit PRIVATE pevkit_source_flags pevkit_internal)
target_link_options(pevkit PRIVATE LINKER:--as-needed)
