target_compile_definitions(project.install PRIVATE BUILD_FOLDER="${PROJECT_BINARY_DIR}"
                           LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}")
add_dependencies(project.install pevkit pevkit_shared pevkit_static)
add_dependencies(project.released pevkit pevkit_shared)

# Nobody installs a sanitized library, and the scripts are the same in every build.
if(PEVKIT_SANITIZE)
  set_tests_properties(project.install project.scripts PROPERTIES DISABLED ON)
  set_target_properties(project.install project.scripts pevkit_static PROPERTIES
                        EXCLUDE_FROM_ALL ON)
endif()
