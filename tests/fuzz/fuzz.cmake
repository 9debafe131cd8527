if(CMAKE_CROSSCOMPILING)
  return()
endif()

file(GLOB fuzz_target_sources CONFIGURE_DEPENDS fuzz/targets/*.c)
add_library(fuzz_targets STATIC ${fuzz_target_sources} $<TARGET_OBJECTS:pevkit_cli_objects>)
target_link_libraries(fuzz_targets PUBLIC test_support -Wl,--wrap=kallsyms_open)

add_executable(seed_recordings fuzz/seed_recordings.c)
target_link_libraries(seed_recordings PRIVATE fuzz_targets)
target_link_libraries(fuzz.seeded PRIVATE fuzz_targets)
add_dependencies(fuzz.seeded seed_recordings)

if(PEVKIT_SANITIZE MATCHES fuzzer)
  add_executable(fuzzer fuzz/libfuzzer.c)
  target_link_libraries(fuzzer PRIVATE fuzz_targets -fsanitize=fuzzer)
  add_dependencies(fuzzer seed_recordings)
endif()
