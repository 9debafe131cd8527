cmake_minimum_required(VERSION 3.20)
project(pevkit VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Linux performance events: counting, profiling, watching and auditing")

option(PEVKIT_TESTS "Build the tests" OFF)
option(PEVKIT_WERROR "Treat warnings as errors" OFF)
set(PEVKIT_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
# For the sanitizer and cross builds, which are made only to be tested.
set(CMAKE_C_FLAGS_QUICK "-Og -g -fno-var-tracking")
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/library.cmake)
include(cmake/command.cmake)
include(cmake/install.cmake)
if(NOT CMAKE_CROSSCOMPILING)
  include(cmake/manual.cmake)
endif()
include(cmake/papi.cmake)
if(PEVKIT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
